// Plants a secret in each sensitive field of each built-in kind, has the API echo it, and looks for it everywhere.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "daemon/engine/history.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"
#include "tests/reconcilers/catalog/evidence.h"
#include "tests/simulation/rig.h"

namespace kedge {
namespace {

constexpr std::int64_t kStageMs = 600'000;

using Trail = std::vector<const Field*>;  // from a field of the spec down to a sensitive one

void find_sensitive(const Field& field, Trail& trail, std::vector<Trail>& found) {
  if (field.is_sensitive()) found.push_back(trail);
  for (const auto& child : field.fields) {
    trail.push_back(&child);
    find_sensitive(child, trail, found);
    trail.pop_back();
  }
}

// YAML for what a kind's code demands of a spec, beyond the fields that its file marks as required.
std::string needs_of(const std::string& kind) {
  if (kind != "ComputeInstance") return "{}";
  return "{machineType: e2-small, bootDisk: {sourceDiskRef: {external: boot}}, "
         "networkInterface: [{networkRef: {external: default}}]}";
}

std::string made_up_name(std::string format) {
  RE2::GlobalReplace(&format, R"(\{scope\})", "zones/{zone}");
  RE2::GlobalReplace(&format, R"(\{zone\})", "us-central1-a");
  RE2::GlobalReplace(&format, R"(\{(region|location)\})", "us-central1");
  RE2::GlobalReplace(&format, R"(\{\w+\})", "demo");
  return format;
}

json::value made_up_scalar(const Field& field) {
  if (field.is_reference()) return json::object{{"external", made_up_name(field.spec->reference().format())}};
  const auto& parameter = field.spec->parameter();
  if (!field.api) return json::string(made_up_name(parameter == "scope" ? "{zone}" : "{" + parameter + "}"));
  if (!field.api->values().empty()) return json::string(*field.api->values().rbegin());
  if (field.api->type() == pb::ApiField::BOOL) return true;
  return field.api->type() == pb::ApiField::STRING ? json::value("demo") : json::value(10);
}

// Adds what is required to `value`, and `planted` at the end of the trail.
void make_up(const Field& field, std::span<const Field* const> trail, const json::value& planted, json::value& value) {
  if (field.is_list() && !value.is_array()) value = json::array(1);
  auto& single = field.is_list() ? value.get_array().front() : value;
  if (field.fields.empty() || field.is_reference()) {
    if (single.is_null()) single = field.is_sensitive() ? planted : made_up_scalar(field);
    return;
  }
  auto& object = single.is_object() ? single.get_object() : single.emplace_object();
  for (const auto& child : field.fields) {
    const bool leads_on = !trail.empty() && trail.front() == &child;
    if (leads_on || child.spec->required() || field.key() == &child)
      make_up(child, leads_on ? trail.subspan(1) : trail.first(0), planted, object[child.name()]);
  }
}

class Planting {
 public:
  Planting(const Kind& kind, const Trail& trail, bool is_inline, Faults& faults)
      : kind_(kind),
        title_(trail.back()->path + (is_inline ? ", inline" : ", through a Secret")),
        // It has the form of a 256-bit key, which is the most that any field asks of its value.
        secret_(to_base64(to_hex(digest(title_)))),
        faults_(faults) {
    auto spec = read_yaml(needs_of(kind.name()), "needs").value().front().value;
    make_up(kind.spec(), trail, planted(*trail.back()->spec, is_inline), spec);
    const auto text = fmt::format("== Secret vault\nstringData: {{key: '{}'}}\n== {} subject\nspec: {}\n", secret_,
                                  kind.name(), to_text(spec));
    const std::string provider =
        "== ProviderConfig default\nspec: {projectID: demo, credentials: {source: InjectedIdentity}}\n";
    const auto manifests = short_manifests(kind.is_crossplane() ? provider + text : text, rig_.catalog());
    if (manifests) {
      live({.manifests = *manifests});
    } else {
      note("the made-up manifest lacks something; see needs_of: " + manifests.error());
    }
  }

 private:
  void note(const std::string& fault) { faults_.insert(title_ + ": " + fault); }

  void inject(const std::string& fault) {
    const auto reply = rig_.cloud.handle({.method = "POST", .url = "https://sandbox/sandbox/faults", .body = fault});
    EXPECT_EQ(reply.response.value().status, 200) << fault;
  }

  json::value planted(const pb::SpecField& spec, bool is_inline) const {
    if (spec.plain_secret()) return json::string(secret_);
    if (is_inline) return json::object{{"value", secret_}};
    return parse_json(spec.selects_secret() ? R"({"name": "vault", "namespace": "default", "key": "key"})"
                                            : R"({"valueFrom": {"secretKeyRef": {"name": "vault", "key": "key"}}})")
        .value();
  }

  bool holds_secret(std::string_view text) const { return text.contains(secret_) || text.contains(to_base64(secret_)); }

  void search(std::string_view text, const std::string& place) {
    if (holds_secret(text)) note("it is in " + place);
  }

  void search_everywhere() {
    const auto world = rig_.engine().world();
    for (const auto& event : rig_.events()) search(event.SerializeAsString(), "an event");
    for (int table = 0; table < pb::Table_ARRAYSIZE; ++table) {
      rig_.disk().scan(pb::Table(table), "", [&](std::string_view key, std::string_view value) {
        search(std::string(key).append(value), "a row of " + pb::Table_Name(pb::Table(table)));
        return true;
      });
    }
    rig_.disk().objects("", [&](const pb::ObjectState& state) {
      search(to_text(object_view(load_object(world, state))), "an object or its status");
      Timeline timeline(world, Key::parse(state.key()));
      for (const auto& event : rig_.events()) {
        if (event.key() == state.key()) timeline.add(event);
      }
      search(to_text(timeline.take()), "a history");
    });
  }

  // The create is refused for good, then for the moment, and then fails within its operation if it starts one.
  void live(const Submission& submission) {
    const Key key = submission.manifests.back().key;
    search(to_text(rig_.plan(submission)), "a plan");
    const auto echo = fmt::format(R"("message": "not {} and not {}")", secret_, to_base64(secret_));
    const auto& verb = kind_.api().create().verb();
    for (const auto* effect : {R"("status": 400)", R"("status": 503)", R"("operationError": true)"})
      inject(fmt::format(R"({{"method": "{}", {}, {}}})", verb, effect, echo));
    for (const auto& verdict : rig_.submit(submission).verdicts) {
      for (const auto& problem : verdict.problems.all()) {
        search(problem.message, "a verdict");
        if (!problem.is_warning) return note("refused: " + problem.message);
      }
    }
    for (int attempt = 0; attempt < 3; ++attempt) {
      rig_.run(1000);
      search_everywhere();
      rig_.run(kStageMs);
      search(to_text(rig_.plan(submission)), "a plan");
      rig_.engine().resume(key.text(), "tester", rig_.now_ms());
    }
    const auto was_echoed = [&](const Rig::Exchange& exchange) {
      return holds_secret(exchange.request.body) && exchange.response && holds_secret(exchange.response->body);
    };
    if (std::ranges::none_of(rig_.exchanges, was_echoed))
      note("it never reached the API: " + rig_.disk().object(key.text()).value().findings().status().message());
    rig_.submit({.deletions = {key}});
    rig_.run(kStageMs);
    search_everywhere();
  }

  const Kind& kind_;
  std::string title_;
  std::string secret_;
  Faults& faults_;
  Rig rig_;
};

std::vector<Trail> sensitive_fields(const Kind& kind) {
  Trail start;
  std::vector<Trail> trails;
  find_sensitive(kind.spec(), start, trails);
  return trails;
}

class Secrets : public EachKind {};

TEST_P(Secrets, ReachTheApiAndNothingElse) {
  const auto trails = sensitive_fields(kind());
  if (trails.empty()) GTEST_SKIP() << "it has no sensitive field";
  Faults faults;
  for (const auto& trail : trails) {
    const auto& spec = *trail.back()->spec;
    if (!spec.selects_secret()) const Planting in_line(kind(), trail, true, faults);
    if (!spec.plain_secret()) const Planting referred(kind(), trail, false, faults);
  }
  EXPECT_TRUE(is_faultless(faults));
}

INSTANTIATE_TEST_SUITE_P(Builtin, Secrets, builtin_kind_names(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kedge

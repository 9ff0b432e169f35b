// Plants a secret in each sensitive field of each built-in kind, has the API echo it, and looks for it everywhere.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <span>

#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"
#include "tests/reconcilers/catalog/evidence.h"
#include "tests/simulation/machine/leak_watch.h"
#include "tests/simulation/rig.h"

namespace kedge {
namespace {

struct WatchedRig : LeakWatch {
  WatchedRig() {
    observe(rig);
    EXPECT_TRUE(rig.restart());
  }

  // Searches the plan for it and then its verdicts. Returns the first refusal, or "".
  std::string plan_and_submit(const Submission& submission) {
    search(to_text(rig.plan(submission)), "a plan");
    const auto admission = rig.submit(submission);
    search(admission);
    for (const auto& verdict : admission.verdicts) {
      for (const auto& problem : verdict.problems.all()) {
        if (!problem.is_warning) return problem.message;
      }
    }
    return {};
  }

  void search_everywhere() { LeakWatch::search_everywhere(rig); }

  Rig rig;
};

constexpr std::int64_t kStageMs = 600'000;

using Trail = std::vector<const Field*>;  // from a field of the spec down to a sensitive one

void find_sensitive(const Field& field, Trail& trail, std::vector<Trail>& found) {
  if (field.spec->names_secret()) return;  // It becomes selectors like the others.
  if (field.is_sensitive()) found.push_back(trail);
  for (const auto& child : field.fields) {
    trail.push_back(&child);
    find_sensitive(child, trail, found);
    trail.pop_back();
  }
}

// YAML for what a kind's code or its API demands of a spec, beyond the fields that its file marks as required.
std::string needs_of(const std::string& kind) {
  if (kind == "ComputeBackendService" || kind == "ComputeSSLCertificate") return "{location: us-central1}";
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
  if (field.api->type() == pb::ApiField::DURATION) return "10s";
  return field.api->type() == pb::ApiField::STRING ? json::value("demo") : json::value(10);
}

// Adds what is required to `value`, and `planted` at the end of the trail.
void make_up(const Field& field, std::span<const Field* const> trail, const json::value& planted, json::value& value) {
  if (field.is_list() && !value.is_array()) value = json::array(1);
  auto& single = field.is_list() ? value.get_array().front() : value;
  if (field.spec->names_secret()) {
    single = json::object{{"name", "login"}};
    return;
  }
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

// Compute takes only a 256-bit key. Any other secret has all that JSON, or Google's JSON for web pages, escapes.
std::string made_up_secret(const Kind& kind, const std::string& seed) {
  const auto core = to_hex(digest(seed));
  return kind.api().operations() == pb::COMPUTE ? to_base64(core) : "\"\\<" + core + ">&='\né???";
}

// A message that quotes a secret in each way that an API might.
std::string echo_of(const std::string& secret) {
  const auto for_web = [](std::string text) {
    for (const char c : std::string_view("<>&='"))
      boost::replace_all(text, std::string(1, c), fmt::format("\\u{:04x}", static_cast<int>(c)));
    return text;
  };
  const auto in_json = to_text(json::value(secret));
  const auto encoded = to_base64(secret);
  const auto for_url = boost::replace_all_copy(boost::replace_all_copy(encoded, "+", "-"), "/", "_");
  return fmt::format("not {} {} {} {} {} {}. ", secret, in_json, for_web(in_json), encoded, for_web(encoded), for_url);
}

void inject(Rig& rig, json::object fault, const std::string& message) {
  fault["message"] = message;
  const auto reply =
      rig.cloud.handle({.method = "POST", .url = "https://sandbox/sandbox/faults", .body = to_text(fault)});
  EXPECT_EQ(reply.response.value().status, 200) << to_text(fault);
}

// The life of one object against an API that echoes each secret it is sent. A write that carries one is refused for
// good, then for the moment, then fails within its operation if it starts one, and then goes through.
class Planting {
 public:
  Planting(const Kind& kind, std::string title, Faults& faults)
      : kind_(kind), title_(std::move(title)), faults_(faults) {
    // What the made-up manifests refer to.
    for (const auto* url : {"compute.googleapis.com/sandbox/resources/projects/demo/zones/us-central1-a/disks/demo",
                            "compute.googleapis.com/sandbox/resources/projects/demo/zones/us-central1-a/disks/boot",
                            "secretmanager.googleapis.com/sandbox/resources/projects/demo/secrets/demo",
                            "sqladmin.googleapis.com/sandbox/resources/projects/demo/instances/demo"}) {
      const auto reply =
          watch_.rig.cloud.handle({.method = "PUT", .url = fmt::format("https://{}", url), .body = "{}"});
      EXPECT_EQ(reply.response.value().status, 200) << url;
    }
    watch_.rig.crash_if = [this](const Rig::Exchange*) {
      echo_new_intents();
      return false;
    };
  }

  // The object "subject" with this spec, and the Secret "vault" with these values. Returns the refusal, or "".
  std::string apply(const json::value& spec, const json::object& values) {
    for (const auto& pair : values) watch_.watch_for(text_of(&pair.value()));
    auto text = fmt::format("== Secret vault\nstringData: {}\n== {} subject\nspec: {}\n", to_text(values), kind_.name(),
                            to_text(spec));
    if (text.contains(R"({"name":"login"})"))
      text.insert(0, "== Secret login\nstringData: {username: somebody, password: made-up-password}\n");
    if (kind_.is_crossplane())
      text.insert(0, "== ProviderConfig default\nspec: {projectID: demo, credentials: {source: InjectedIdentity}}\n");
    const auto manifests = short_manifests(text, watch_.rig.catalog());
    if (!manifests) {
      watch_.search(manifests.error(), "an error");
      return manifests.error();
    }
    key_ = manifests->back().key;
    failures_ = 0;
    watch_.rig.exchanges.clear();
    const Submission submission{.manifests = *manifests};
    auto refusal = watch_.plan_and_submit(submission);
    if (const auto password = made_password(); !password.empty()) watch_.watch_for(password);
    for (int attempt = 0; attempt < kAttempts && refusal.empty(); ++attempt) {
      watch_.rig.run(1000);
      watch_.search_everywhere();
      watch_.search(to_text(watch_.rig.plan(submission)), "a plan");
      watch_.rig.run(kStageMs);
      if (status().ready()) break;
      watch_.rig.engine().resume(key_.text(), "tester", watch_.rig.now_ms());
    }
    watch_.search_everywhere();
    return refusal;
  }

  std::string made_password() {
    const auto object = watch_.rig.disk().object(key_.text());
    return object ? watch_.rig.engine().secret(object->made_secret()).value_or("") : "";
  }

  // Since the last apply. Without this, a search that finds nothing would show nothing.
  void require_echoes(const std::string& secret, const std::string& stage) {
    std::set<int> missing = {400, 503};
    if (kind_.api().operations() != pb::SYNCHRONOUS) missing.insert(200);
    for (const auto& [time_ms, request, response, is_write] : watch_.rig.exchanges) {
      if (response && response->body.contains("\"error\"") && holds_secret(response->body, secret))
        missing.erase(response->status);
    }
    for (const int code : missing) note(fmt::format("no {} echoed it {}; {}", code, stage, status().message()));
    if (!status().ready()) note(fmt::format("it did not go through {}: {}", stage, status().message()));
  }

  void finish() {
    watch_.plan_and_submit({.deletions = {key_}});
    watch_.search_everywhere();
    watch_.rig.run(kStageMs);
    watch_.search_everywhere();
    for (const auto& place : watch_.places()) note("it is in " + place);
  }

  void note(const std::string& fault) {
    if (!fault.empty()) faults_.insert(title_ + ": " + fault);
  }

 private:
  static constexpr int kAttempts = 4;

  pb::Status status() const { return or_empty(watch_.rig.disk().object(key_.text())).findings().status(); }

  // It is called after each sync, and a write leaves only after that.
  void echo_new_intents() {
    for (const auto& events = watch_.rig.events(); told_ < events.size(); ++told_) {
      const auto& intent = events[told_].decided().intent();
      const auto body = parse_json(intent.http().body()).value_or(json::value());
      std::string message;
      for (const auto& pointer : intent.http().secrets())
        message += echo_of(watch_.rig.engine().secret(text_of(&body.at_pointer(pointer))).value());
      if (message.empty() || failures_ == (intent.starts_operation() ? 3 : 2)) continue;
      json::object fault = {{"method", intent.http().method()}};
      failures_ == 2 ? fault["operationError"] = true : fault["status"] = failures_ == 0 ? 400 : 503;
      inject(watch_.rig, std::move(fault), message);
      ++failures_;
    }
  }

  const Kind& kind_;
  std::string title_;
  Faults& faults_;
  WatchedRig watch_;
  Key key_;
  std::size_t told_ = 0;
  int failures_ = 0;
};

json::value spec_with(const Kind& kind, const Trail& trail, const json::value& planted) {
  auto spec = read_yaml(needs_of(kind.name()), "needs").value().front().value;
  make_up(kind.spec(), trail, planted, spec);
  return spec;
}

json::value given_as(const pb::SpecField& spec, bool is_inline, const std::string& secret) {
  if (spec.plain_secret()) return json::string(secret);
  if (is_inline) return json::object{{"value", secret}};
  return parse_json(spec.selects_secret() ? R"({"name": "vault", "namespace": "default", "key": "key"})"
                                          : R"({"valueFrom": {"secretKeyRef": {"name": "vault", "key": "key"}}})")
      .value();
}

// A create, a change of the secret, a manifest that gives it in the wrong shape, and a delete.
void plant(const Kind& kind, const Trail& trail, bool is_inline, Faults& faults) {
  const auto& field = *trail.back();
  Planting planting(kind, field.path + (is_inline ? ", inline" : ", through a Secret"), faults);
  const auto apply = [&](const std::string& secret) {
    return planting.apply(spec_with(kind, trail, given_as(*field.spec, is_inline, secret)), {{"key", secret}});
  };
  const auto first = made_up_secret(kind, "first");
  planting.note(apply(first));
  planting.require_echoes(first, "at create");

  const auto second = made_up_secret(kind, "second");
  const auto refusal = apply(second);
  if (!field.immutable && !field.create_only) {
    planting.note(refusal);
    planting.require_echoes(second, "at its change");
  }
  const auto misshapen =
      field.spec->plain_secret() ? json::value(json::object{{"value", second}}) : json::value(second);
  if (planting.apply(spec_with(kind, trail, misshapen), {{"key", second}}).empty()) planting.note("any shape will do");
  planting.finish();
}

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
    if (!spec.selects_secret()) plant(kind(), trail, true, faults);
    if (!spec.plain_secret()) plant(kind(), trail, false, faults);
  }
  EXPECT_TRUE(is_faultless(faults));
}

INSTANTIATE_TEST_SUITE_P(Builtin, Secrets, builtin_kind_names(), [](const auto& info) { return info.param; });

// These calls are made by the kind's code, and have the key where the resource has none.
TEST(VmSecrets, KeyOfADiskReachesAttachAndStartAndNothingElse) {
  const Catalog catalog;
  const auto& kind = *catalog.find("ComputeInstance");
  const auto key = made_up_secret(kind, "disk");
  Faults faults;
  Planting planting(kind, "a disk's key", faults);
  auto spec = spec_with(kind, {}, nullptr).get_object();
  planting.note(planting.apply(spec, {}));
  spec["attachedDisk"].emplace_array().push_back(
      {{"sourceDiskRef", json::object{{"external", "demo"}}}, {"diskEncryptionKeyRaw", json::object{{"value", key}}}});
  planting.note(planting.apply(spec, {{"key", key}}));
  planting.require_echoes(key, "at the attach");
  for (const auto* status : {"TERMINATED", "RUNNING"}) {
    spec["desiredStatus"] = status;
    planting.note(planting.apply(spec, {}));
  }
  planting.require_echoes(key, "at the start");
  planting.finish();
  EXPECT_TRUE(is_faultless(faults));
}

TEST(CrossplaneSecrets, InOneSecretReachTheApiAndNothingElse) {
  const Catalog catalog;
  const auto& kind = *catalog.find("CloudSQLInstance");
  const auto spec = parse_json(R"({"forProvider": {"region": "us-central1", "settings": {"tier": "db-g1-small"},
      "replicaConfiguration": {"mysqlReplicaConfiguration": {"secretRef": {"name": "vault", "namespace": "default"},
        "usernameKey": "user", "passwordKey": "password", "caCertificateKey": "ca", "clientCertificateKey": "cert",
        "clientKey": "key"}}}})");
  const auto values_of = [&](const std::string& round) {
    json::object values;
    for (const auto* key : {"user", "password", "ca", "cert", "key"}) values[key] = made_up_secret(kind, round + key);
    // To take the shorter out of an error first would leave the rest of the longer.
    values["password"] = text_at(values, "password") + text_at(values, "ca") + text_at(values, "user");
    return values;
  };
  Faults faults;
  Planting planting(kind, "one Secret", faults);
  planting.note(planting.apply(spec.value(), values_of("first")));
  for (const auto& pair : values_of("first")) planting.require_echoes(text_of(&pair.value()), "at create");
  planting.note(planting.apply(spec.value(), values_of("second")));
  planting.finish();
  EXPECT_TRUE(is_faultless(faults));
}

TEST(CrossplaneSecrets, MadeUpPasswordReachesTheApiAndNothingElse) {
  const Catalog catalog;
  const auto spec = parse_json(R"({"forProvider": {"region": "us-central1", "settings": {"tier": "db-g1-small"}},
                                   "writeConnectionSecretToRef": {"name": "connection", "namespace": "default"}})");
  Faults faults;
  Planting planting(*catalog.find("CloudSQLInstance"), "the root password", faults);
  planting.note(planting.apply(spec.value(), {}));
  planting.require_echoes(planting.made_password(), "at create");
  planting.finish();
  EXPECT_TRUE(is_faultless(faults));
}

TEST(ChannelSecrets, StayHiddenWhereTheyComeBackAsLabels) {
  WatchedRig watch;
  const auto secret = to_hex(digest("token"));
  watch.watch_for(secret);
  watch.rig.intercept = [&](const HttpRequest& request) -> std::optional<HttpResponse> {
    const json::object channel = {
        {"name", "projects/demo/notificationChannels/7"}, {"type", "slack"}, {"labels", {{"auth_token", secret}}}};
    return request.url.ends_with("/7") ? std::optional(HttpResponse{.status = 200, .body = to_text(channel)})
                                       : std::nullopt;
  };
  const auto text = "== MonitoringNotificationChannel chat\nspec: {type: slack, resourceID: \"7\"}\n";
  watch.plan_and_submit({.manifests = short_manifests(text, watch.rig.catalog()).value()});
  watch.rig.run(1000);
  ASSERT_TRUE(watch.rig.disk().object("MonitoringNotificationChannel/default/chat")->findings().present());
  watch.search_everywhere();
  EXPECT_THAT(watch.places(), testing::IsEmpty());
}

// Kedge has no reason to hide a label, so each search must find one, in each form.
TEST(LeakWatch, FindsWhatIsNotHidden) {
  const std::string secret = "\"" + to_hex(digest("label"));
  for (const auto& form : {secret, to_base64(secret), to_text(json::value(secret))}) {
    WatchedRig watch;
    watch.watch_for(secret);
    const auto apply = [&](const std::string& text) {
      const auto manifests = short_manifests(text, watch.rig.catalog());
      ASSERT_TRUE(manifests) << manifests.error();
      watch.plan_and_submit({.manifests = *manifests});
    };
    const auto topic =
        fmt::format("== PubSubTopic topic\nmetadata: {{labels: {{a: {}}}}}\n", to_text(json::value(form)));
    // Two objects for one resource are refused with its name.
    const auto twins = fmt::format(
        "== SQLUser a\nspec: {0}\n== SQLUser b\nspec: {0}\n",
        fmt::format("{{instanceRef: {{external: db}}, resourceID: u, host: {}}}", to_text(json::value(form))));
    inject(watch.rig, {{"method", "PUT"}, {"status", 400}}, form);
    apply(topic);
    watch.rig.run(1000);
    apply(twins);
    watch.metrics().called(form, "GET", {}, false, 0);
    watch.search_everywhere();
    EXPECT_THAT(watch.places(),
                testing::IsSupersetOf({"a plan", "an error", "an event", "the table BODIES", "the table OBJECTS",
                                       "an object", "a status", "a history", "the log", "the metrics"}))
        << form;
  }
}

}  // namespace
}  // namespace kedge

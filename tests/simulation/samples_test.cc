// Takes each published sample whose kinds kedge has through its whole life, where a copy stands beside the project.
#include <fmt/format.h>

#include <algorithm>

#include "daemon/engine/inventory.h"
#include "daemon/engine/plan.h"
#include "reconcilers/core/family.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"
#include "tests/reconcilers/catalog/evidence.h"
#include "tests/simulation/rig.h"

namespace kedge {
namespace {

constexpr std::int64_t kSettleMs = 3'600'000;

// Crossplane's sample leaves this to its reader.
constexpr const char* kProviderConfig = R"(
---
apiVersion: gcp.crossplane.io/v1beta1
kind: ProviderConfig
metadata: {name: example}
spec: {projectID: demo, credentials: {source: InjectedIdentity}}
)";

std::string sample_text(const std::string& name) {
  if (name == "cloudsql") return text_of_sample(reference_folder() / "crossplane/cloudsql.yaml") + kProviderConfig;
  return text_of_sample(reference_folder() / "config-connector/samples" / (name + ".yaml"));
}

std::vector<std::string> supported_samples() {
  std::vector<std::string> names;
  if (!exists(reference_folder())) return names;
  const auto kinds = Catalog().names();
  const auto invalid = sample_exceptions("invalid");
  const auto consider = [&](const std::filesystem::path& path) {
    if (invalid.contains(path.stem())) return;
    for (const auto& line : split(text_of_file(path), '\n')) {
      if (!line.starts_with("kind:")) continue;
      const auto kind = trim(line.substr(line.find(':') + 1));
      if (!is_local_kind(kind) && std::ranges::count(kinds, kind) == 0) return;
    }
    names.push_back(path.stem());
  };
  for (const auto& entry : std::filesystem::directory_iterator(reference_folder() / "config-connector/samples"))
    consider(entry.path());
  consider(reference_folder() / "crossplane/cloudsql.yaml");
  std::ranges::sort(names);
  return names;
}

// Each stage notes what went wrong, and the first that has something to note is the last.
class SampleLife {
 public:
  explicit SampleLife(const std::string& name) : text_(sample_text(name)) {
    control("PATCH", "settings", R"({"operationMs": 30000})");
    for (const auto stage :
         {&SampleLife::apply, &SampleLife::settle, &SampleLife::rest, &SampleLife::export_again, &SampleLife::remove}) {
      if (faults_.empty()) (this->*stage)();
    }
    if (const auto failure = rig_.verify(); !failure.empty()) faults_.insert("replay: " + failure);
  }

  const Faults& faults() const { return faults_; }

 private:
  json::object control(const std::string& method, const std::string& route, const std::string& body = "") {
    const auto reply = rig_.cloud.handle({.method = method, .url = "https://sandbox/sandbox/" + route, .body = body});
    return parse_object(reply.response.value().body).value();
  }

  void note(const Problems& problems, const std::string& title) {
    for (const auto& problem : problems.all()) {
      if (!problem.is_warning) faults_.insert(fmt::format("{}: {}: {}", title, problem.path, problem.message));
    }
  }

  void submit(Submission submission) {
    for (const auto& verdict : rig_.submit(std::move(submission)).verdicts) note(verdict.problems, verdict.key.title());
  }

  void apply() {
    const auto documents = read_manifests(text_, "sample.yaml");
    ASSERT_TRUE(documents) << documents.error();
    Submission submission;
    for (const auto& document : *documents) {
      Problems problems;
      auto manifest = validate(document.value, kDefaultNamespace, rig_.catalog(), problems);
      note(problems, text_of(member(&document.value, "kind")));
      if (!manifest) continue;
      if (manifest->kind) {
        keys_.push_back(manifest->key);
        resync_ms_ = std::max(resync_ms_, std::int64_t{manifest->kind->file().resync_seconds()} * 1000);
      }
      submission.manifests.push_back(std::move(*manifest));
    }
    if (faults_.empty()) submit(std::move(submission));
  }

  void settle() {
    rig_.run(kSettleMs);
    for (const auto& key : keys_) {
      const auto status = or_empty(rig_.disk().object(key.text())).findings().status();
      if (!status.ready()) faults_.insert(fmt::format("{} is {}: {}", key.title(), status.reason(), status.message()));
    }
  }

  void rest() {
    rig_.exchanges.clear();
    rig_.run(resync_ms_ * 5);
    if (rig_.exchanges.size() < 3) faults_.insert("it is not read again");
    for (const auto& [time_ms, request, response, is_write] : rig_.exchanges) {
      if (is_write) faults_.insert(fmt::format("a resync sends {} {} {}", request.method, request.url, request.body));
    }
  }

  // Answers at once, until the reader has nothing more to do.
  template <class Reader, class IsDone>
  void drive(Reader& reader, IsDone is_done) {
    for (auto now_ms = rig_.now_ms(); !is_done(); now_ms += 100) {
      for (const auto& call : reader.poll(now_ms).calls) {
        const auto reply = rig_.cloud.handle(std::get<HttpRequest>(call.request));
        if (reply.is_write) faults_.insert("a write is sent: " + subject_of(call.request));
        reader.answer(call.id, reply.response.value(), now_ms);
      }
    }
  }

  // Each resource of the sample gets a manifest, and a plan that knows of no past finds nothing to do for those.
  void export_again() {
    std::map<std::string, Inventory::Scope> scopes;
    std::set<std::string> expected;
    for (const auto& key : keys_) {
      const auto& kind = *rig_.catalog().find(key.kind);
      const auto identity = Identity::parse(kind, rig_.disk().object(key.text())->findings().name());
      if (kind.is_grant() || !kind.file().core()) continue;
      auto& scope = scopes[identity->project()];
      scope.project = identity->project();
      if (kind.is_crossplane()) scope.kinds = {&kind};
      if (identity->parameters.contains("location")) scope.locations.push_back(identity->parameters.at("location"));
      if (key.kind != "PubSubSnapshot") expected.insert(claim_on(kind, *identity));
    }
    Budgets budgets({.enabled = false});
    for (const auto& [project, scope] : scopes) {
      Inventory inventory(rig_.catalog(), scope, budgets);
      drive(inventory, [&] { return inventory.is_done(); });
      faults_.insert(inventory.failures.begin(), inventory.failures.end());
      for (const auto& live : inventory.estate.resources) expected.erase(claim_on(*live.kind, live.identity));
      plan_nothing_for(manifests_for(rig_.catalog(), inventory.estate, ""), budgets);
    }
    for (const auto& claim : expected) faults_.insert(claim + " is not exported");
  }

  void plan_nothing_for(const Exported& exported, Budgets& budgets) {
    for (const auto& text : exported.notes) {
      // The API does not say which file an image was made of.
      if (text.contains("exported without spec.rawDisk")) continue;
      if (text.contains("not exported") || text.contains("exported without")) faults_.insert(text);
    }
    Submission submission;
    for (const auto& document : exported.manifests) {
      Problems problems;
      auto manifest = check_manifest(document, kDefaultNamespace, rig_.catalog(), problems);
      note(problems, to_text(document));
      if (manifest) submission.manifests.push_back(std::move(*manifest));
    }
    const auto vault = Vault::ephemeral();
    Plan plan(nullptr, rig_.catalog(), pb::Settings(), vault, budgets);
    plan.submit(std::move(submission), rig_.now_ms());
    drive(plan.engine(), [&] { return plan.engine().is_idle(); });
    const auto result = plan.result();
    for (const auto& entry : array_of(find(result, "resources"))) {
      if (entry.at("action") != "none") faults_.insert("its export plans " + to_text(entry));
    }
  }

  // A policy outlives its grants, and some resources cannot be deleted.
  bool may_remain(std::string_view name) const {
    return name.ends_with(":iam") || text_.contains("abandon") || std::ranges::any_of(keys_, [&](const Key& key) {
             const auto& kind = *rig_.catalog().find(key.kind);
             return !kind.api().has_delete_() && kind.resource_name().match(name);
           });
  }

  void remove() {
    submit({.deletions = keys_});
    rig_.run(kSettleMs);
    for (const auto& key : keys_) {
      if (const auto object = rig_.disk().object(key.text()))
        faults_.insert(fmt::format("{} is not deleted: {}", key.title(), object->findings().status().message()));
    }
    const auto left = control("GET", "resources");
    for (const auto& pair : object_of(find(left, "resources"))) {
      if (!may_remain(pair.key())) faults_.insert(std::string(pair.key()) + " is left in the cloud");
    }
  }

  Rig rig_;
  std::string text_;
  std::vector<Key> keys_;  // of the objects that stand for something in the cloud
  std::int64_t resync_ms_ = rig_.settings.resync_ms();
  Faults faults_;
};

class Sample : public testing::TestWithParam<std::string> {};

TEST_P(Sample, BecomesReadyRestsIsExportedAndIsDeleted) {
  const SampleLife life(GetParam());
  if (sample_exceptions("unready").contains(GetParam())) {
    EXPECT_FALSE(life.faults().empty()) << "it is listed as unready, and need not be";
  } else {
    EXPECT_TRUE(is_faultless(life.faults()));
  }
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Sample);
INSTANTIATE_TEST_SUITE_P(Samples, Sample, testing::ValuesIn(supported_samples()), [](const auto& named) {
  auto name = named.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

TEST(Samples, AreFound) {
  if (!exists(reference_folder())) GTEST_SKIP() << reference_folder() << " is absent";
  EXPECT_EQ(std::ranges::count(supported_samples(), "pubsubtopic"), 1);
  EXPECT_LE(10 * sample_exceptions("unready").size(), supported_samples().size());
}

}  // namespace
}  // namespace kedge

#include <algorithm>
#include <map>

#include "reconcilers/container/families.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

// By each policy's path in the manifest.
std::map<std::string, std::string> cleanup_actions(const json::object& repository) {
  std::map<std::string, std::string> actions;
  for (const auto& policy : array_of(find(repository, "policies")))
    actions[item_path("spec.cleanupPolicies", "id", text_in(&policy, "id"))] = text_in(&policy, "action");
  return actions;
}

// The file takes each change within a cleanup policy for one that destroys data. Whether it can depends on the others.
class ArtifactRepositoryFamily : public Family {
 public:
  void judge(const Context& /*context*/, const json::object* live, Diff& diff) const override {
    if (!live) return;
    const auto before = cleanup_actions(*live);
    const auto after = cleanup_actions(diff.resource);
    const bool deletes = !is_true(find(diff.resource, "cleanupPolicyDryRun")) &&
                         std::ranges::any_of(after, [](const auto& policy) { return policy.second == "DELETE"; });
    for (auto& difference : diff.differences) {
      const auto& path = difference.change.path();
      const auto is_new_keep = [&](const auto& policy) {
        return covers(policy.first, path) && policy.second == "KEEP" && !before.contains(policy.first);
      };
      if (!deletes || std::ranges::any_of(after, is_new_keep)) {
        difference.change.set_harm(pb::Risk::NO_HARM);
      } else if (before.contains(path) && before.at(path) == "KEEP") {
        difference.change.set_harm(pb::Risk::DESTROYS_DATA);
      }
    }
  }
};

}  // namespace

const Family& artifact_repository_family() {
  static const ArtifactRepositoryFamily kFamily;
  return kFamily;
}

}  // namespace kedge

#include "reconcilers/core/requests.h"
#include "reconcilers/resources/families.h"

namespace kedge {
namespace {

// The API's description has the mask's paths start within the policy, but Google's own clients send "policy.spec".
class OrgPolicyFamily : public Family {
 public:
  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto requests = update_requests(context, live, diff);
    if (!requests) return std::unexpected(requests.error());
    Intents intents;
    for (auto& request : *requests) {
      for (auto& path : request.mask) path.insert(0, "policy.");
      intents.push_back(intent_of(context, request));
    }
    return intents;
  }
};

}  // namespace

const Family& org_policy_family() {
  static const OrgPolicyFamily kFamily;
  return kFamily;
}

}  // namespace kedge

#include "reconcilers/core/requests.h"
#include "reconcilers/resources/families.h"

namespace kedge {
namespace {

// The API's description has the mask's paths start within the policy, but Google's own clients send "policy.spec".
class OrgPolicyFamily : public Family {
 public:
  pb::Intent finish(const Context& context, const Diff& /*diff*/, Request& request) const override {
    for (auto& path : request.mask) path.insert(0, "policy.");
    return intent_of(context, request);
  }
};

}  // namespace

const Family& org_policy_family() {
  static const OrgPolicyFamily kFamily;
  return kFamily;
}

}  // namespace kedge

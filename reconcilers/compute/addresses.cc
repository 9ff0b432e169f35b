#include "reconcilers/compute/families.h"

namespace kedge::compute {
namespace {

class Address : public ComputeFamily {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (scope_of(text_at(manifest, "spec.location")).starts_with("zones/")) {
      problems.error("spec.location", "an address lies in no zone; give a region or \"global\"");
    }
  }

 private:
  pb::Intent finish(const Context& context, const Diff& diff, Request& request) const override {
    auto method = request.method;
    method.set_request_id(context.identity.parameters.at("scope") != "global");
    Request scoped{.method = method,
                   .body = request.body,
                   .differences = request.differences,
                   .live = request.live,
                   .witnesses = request.witnesses};
    return ComputeFamily::finish(context, diff, scoped);
  }
};

}  // namespace

const Family& address_family() {
  static const Address kFamily;
  return kFamily;
}

}  // namespace kedge::compute

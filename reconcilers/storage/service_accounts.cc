#include "reconcilers/storage/families.h"

namespace kedge {
namespace {

class ServiceAccounts : public Family {
 public:
  // For a while some of IAM's servers know a new account and some do not, and those answer 403 as well as 404.
  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    const auto& create = context.last_intent();
    const auto trusted_ms = context.last.time_ms + (std::int64_t{1000} * context.kind.api().stale_read_seconds());
    if (context.last.result != Outcome::Result::kLanded || create.purpose() != pb::Intent::CREATE ||
        look.sighting.began_ms >= trusted_ms) {
      return;
    }
    const bool is_denied =
        look.sighting.result == Sighting::Result::kUnknown && look.sighting.fault.sort == Fault::Sort::kDenied;
    if (is_denied || (look.is_absent() && context.object.state.findings().shown_write() >= create.number())) {
      look.wait({reason::kUpdating, "The new account is not yet known everywhere", false});
    }
  }
};

}  // namespace

const Family& service_account_family() {
  static const ServiceAccounts kFamily;
  return kFamily;
}

}  // namespace kedge

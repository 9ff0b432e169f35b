#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "reconcilers/core/requests.h"
#include "reconcilers/storage/families.h"

namespace kedge {
namespace {

class CryptoKeys : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto purpose = text_at(manifest, "spec.purpose");
    if (!text_at(manifest, "spec.rotationPeriod").empty() && !purpose.empty() && purpose != "ENCRYPT_DECRYPT") {
      problems.error("spec.rotationPeriod", "only a key for ENCRYPT_DECRYPT rotates by itself; leave it out");
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto request = create_request(context, diff);
    schedule(context, request);
    return Intents{intent_of(context, request)};
  }

  pb::Intent finish(const Context& context, const Diff& /*diff*/, Request& patch) const override {
    if (std::ranges::count(patch.mask, "rotationPeriod") > 0) {
      patch.mask.emplace_back("nextRotationTime");
      schedule(context, patch);
    }
    return intent_of(context, patch);
  }

 private:
  // The API takes no period without the time of the first rotation, which a manifest cannot give.
  static void schedule(const Context& context, Request& request) {
    using google::protobuf::util::TimeUtil;
    if (!request.body) return;
    google::protobuf::Duration period;
    if (TimeUtil::FromString(text_at(*request.body, "rotationPeriod"), &period) && period.seconds() > 0) {
      const auto first = TimeUtil::SecondsToTimestamp((read_time_ms(context) / 1000) + period.seconds());
      (*request.body)["nextRotationTime"] = TimeUtil::ToString(first);
    } else {
      request.body->erase("rotationPeriod");
    }
  }
};

}  // namespace

const Family& crypto_key_family() {
  static const CryptoKeys kFamily;
  return kFamily;
}

}  // namespace kedge

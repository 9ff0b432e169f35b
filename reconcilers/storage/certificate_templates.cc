// An extension's value is base64 in a manifest and in the API, but Config Connector encodes it once more.
#include <algorithm>

#include "reconcilers/schema/text.h"
#include "reconcilers/storage/families.h"

namespace kedge {
namespace {

constexpr std::string_view kExtensions = "predefinedValues.additionalExtensions";

class CertificateTemplates : public Family {
 public:
  // What Config Connector made of a value stands for it, or to adopt a template would change its certificates.
  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& /*ownership*/) const override {
    auto extensions = array_of(find(spec_in(desired), kExtensions));
    if (!live || extensions.empty()) return;
    for (auto& wanted : extensions) {
      const auto encoded = to_base64(text_in(&wanted, "value"));
      const auto stands_for_it = [&](const json::value& held) {
        return text_in(&held, "value") == encoded &&
               object_of(member(&held, "objectId")) == object_of(member(&wanted, "objectId"));
      };
      if (std::ranges::any_of(array_of(find(*live, kExtensions)), stands_for_it)) wanted.as_object()["value"] = encoded;
    }
    put(spec_in(desired), kExtensions, std::move(extensions));
  }
};

}  // namespace

const Family& certificate_template_family() {
  static const CertificateTemplates kFamily;
  return kFamily;
}

}  // namespace kedge

// An extension's value is base64 in a manifest and in the API, but Config Connector encodes it once more.
#include <algorithm>

#include "reconcilers/schema/text.h"
#include "reconcilers/storage/families.h"

namespace kedge {
namespace {

constexpr std::string_view kExtensions = "predefinedValues.additionalExtensions";

class CertificateTemplates : public Family {
 public:
  // To undo that would change each certificate from then on, though the manifest has not changed.
  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    if (!live) return;
    const auto is_held_encoded = [&](const json::value& wanted) {
      return std::ranges::count(array_of(find(*live, kExtensions)), to_base64(text_in(&wanted, "value")),
                                [](const json::value& held) { return text_in(&held, "value"); }) > 0;
    };
    const auto& wanted = array_of(find(object_of(find(context.desired, "spec")), kExtensions));
    for (auto& difference : diff.differences)
      difference.needs_consent |= difference.api_field == kExtensions && std::ranges::any_of(wanted, is_held_encoded);
  }
};

}  // namespace

const Family& certificate_template_family() {
  static const CertificateTemplates kFamily;
  return kFamily;
}

}  // namespace kedge

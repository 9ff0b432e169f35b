// Forwarding rules. The API respells their ports and addresses, and a target may lie in another object's status.
#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>

#include "reconcilers/compute/families.h"
#include "reconcilers/schema/text.h"

namespace kedge::compute {
namespace {

// Its bytes, without a prefix length. Nothing for the name or the link of a reserved address.
std::optional<std::string> bytes_of_address(const std::string& text) {
  const auto address = text.substr(0, text.find('/'));
  std::string bytes(sizeof(in6_addr), '\0');
  if (inet_pton(address.contains(':') ? AF_INET6 : AF_INET, address.c_str(), bytes.data()) != 1) return std::nullopt;
  return bytes;
}

// A way to name a service attachment by the database that offers it.
struct AttachmentOffer {
  std::string_view field;  // in spec.target
  std::string_view reference;
  std::string_view status;  // the database's list of them
};

constexpr std::array kAttachmentOffers = {
    AttachmentOffer{"redisClusterServiceAttachment", "redisClusterRef", "observedState.pscServiceAttachments"},
    AttachmentOffer{"memorystoreInstanceServiceAttachment", "memorystoreInstanceRef",
                    "observedState.pscAttachmentDetails"}};

// Empty if the manifest names its target in another way.
std::expected<std::string, Obstacle> offered_attachment(const Context& context) {
  for (const auto& offer : kAttachmentOffers) {
    const auto path = fmt::format("spec.target.{}", offer.field);
    const auto& given = object_of(find(context.object.manifest, path));
    const auto* reference = find(given, offer.reference);
    if (!reference) continue;
    const auto& field = *context.kind.spec().child("target")->child(offer.field)->child(offer.reference);
    const auto key = target_key(field, *reference, context.object);
    const auto database = load_object(context.world, key);
    const auto status = parse_object(database ? database->state.findings().status().fields() : "");
    const auto type = text_at(given, "connectionType");
    for (const auto& item : array_of(status ? find(*status, offer.status) : nullptr)) {
      auto attachment = text_in(&item, "serviceAttachment");
      if (!attachment.empty() && text_in(&item, "connectionType") == type) return attachment;
    }
    return std::unexpected(
        Obstacle{reason::kDependencyNotReady,
                 fmt::format("{} shows no service attachment whose connectionType is {}", title_of(key), quote(type)),
                 true, path});
  }
  return "";
}

class ForwardingRule : public ComputeFamily {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    for (const auto& offer : kAttachmentOffers) {
      const auto path = fmt::format("spec.target.{}.{}.external", offer.field, offer.reference);
      if (find(manifest, path)) {
        problems.error(path, "the attachment is taken from an object's status; give name, or use serviceAttachmentRef");
      }
    }
  }

  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    auto& spec = spec_in(desired);
    if (const auto attachment = offered_attachment(context); attachment && !attachment->empty())
      spec["target"] = json::object{{"serviceAttachmentRef", *attachment}};
    if (!live) return;
    const auto port = text_at(spec, "portRange");
    if (const auto range = text_at(*live, "portRange"); range == fmt::format("{0}-{0}", port))
      spec["portRange"] = range;
    for (const std::string path : {"spec.ipAddress.ip", "spec.ipAddress.addressRef"}) {
      const auto wanted = text_at(desired, path);
      if (wanted.empty()) continue;
      const auto actual = text_at(*live, "IPAddress");
      if (const auto bytes = bytes_of_address(wanted); !bytes) {
        // A link reads back as a number, so it can only be held against the one that was first seen.
        ownership.values.try_emplace(path, to_text(json::value(wanted)));
      } else if (bytes == bytes_of_address(actual)) {
        put(desired, path, json::string(actual));
      }
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    if (const auto attachment = offered_attachment(context); !attachment) return std::unexpected(attachment.error());
    // A rule for Private Service Connect is refused if it comes with labels. They are set after the next read.
    const auto target = text_at(diff.resource, "target");
    const bool is_private = target.contains("/serviceAttachments/") || find(context.desired, kBundle) != nullptr;
    auto sent = diff;
    if (is_private) sent.resource.erase("labels");
    return ComputeFamily::create(context, sent);
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    if (const auto attachment = offered_attachment(context); !attachment) return std::unexpected(attachment.error());
    return ComputeFamily::update(context, live, diff);
  }

 private:
  static constexpr std::string_view kBundle = "spec.target.googleAPIsBundle";
};

}  // namespace

const Family& forwarding_rule_family() {
  static const ForwardingRule kFamily;
  return kFamily;
}

}  // namespace kedge::compute

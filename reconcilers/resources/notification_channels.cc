// A channel keeps its secrets among its labels, which are only written whole, and which a read shows obscured.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "reconcilers/core/made_ids.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/resources/families.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

struct SecretLabel {
  std::string_view key;
  std::string_view field;  // in spec.sensitiveLabels, and in the kind's `api`
};

constexpr std::array kSecretLabels = {SecretLabel{"auth_token", "authToken"}, SecretLabel{"password", "password"},
                                      SecretLabel{"service_key", "serviceKey"}};

class NotificationChannels : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    for (const auto& [key, field] : kSecretLabels) {
      if (const auto path = fmt::format("spec.labels.{}", key); find(manifest, path))
        problems.error(path,
                       fmt::format("is a secret, which no read returns; give it as spec.sensitiveLabels.{}", field));
    }
  }

  void look(Context& context, const Search& search, Look& look) const override {
    made_ids_family().look(context, search, look);
  }

  Writes create(Context& context, const Diff& diff) const override { return made_ids_family().create(context, diff); }

  // Each write of the labels holds every secret, from the manifest.
  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    if (std::ranges::none_of(diff.differences, is_in_labels)) return Family::update(context, live, diff);
    auto whole = diff;
    for (const auto& [key, field] : kSecretLabels) {
      const auto path = fmt::format("spec.sensitiveLabels.{}", field);
      const auto* secret = find(context.desired, path);
      if (secret && !is_ignored(context, path)) {
        put(whole.resource, std::array<std::string, 2>{"labels", std::string(key)}, *secret);
      } else if (!text_in(find(live, "labels"), key).empty()) {
        return std::unexpected(
            Obstacle{reason::kUpdateFailed,
                     fmt::format("the channel has a secret {} that no read returns, and a write of its labels would "
                                 "lose it; give it here, and do not ignore it",
                                 key),
                     true, path});
      }
    }
    auto requests = update_requests(context, live, whole);
    if (!requests) return std::unexpected(requests.error());
    Intents intents;
    for (auto& request : *requests) {
      if (is_in_labels(request.differences.front()))
        (*request.body)["labels"] = object_of(find(whole.resource, "labels"));
      intents.push_back(intent_of(context, request));
    }
    return intents;
  }

 private:
  static bool is_in_labels(const Difference& difference) {
    return difference.api_field == "labels" ||
           std::ranges::count(kSecretLabels, difference.api_field, &SecretLabel::field) > 0;
  }

  static bool is_ignored(const Context& context, const std::string& path) {
    return std::ranges::any_of(context.policy.ignored, [&](const std::string& one) { return covers(one, path); });
  }
};

}  // namespace

const Family& notification_channel_family() {
  static const NotificationChannels kFamily;
  return kFamily;
}

}  // namespace kedge

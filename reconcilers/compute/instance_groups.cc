// Unmanaged instance groups, whose members are listed, added and removed by calls of their own.
#include <algorithm>

#include "reconcilers/compute/families.h"
#include "reconcilers/core/scalar_rules.h"

namespace kedge::compute {
namespace {

class InstanceGroup : public ComputeFamily {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    ComputeFamily::look(context, search, look);
    if (look.is_present()) list_members(context, look);
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto intents = ComputeFamily::create(context, without_members(diff));
    if (intents) change_members(context, {}, diff, *intents);
    return intents;
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto intents = ComputeFamily::update(context, live, without_members(diff));
    if (intents) change_members(context, live, diff, *intents);
    return intents;
  }

 private:
  static constexpr std::string_view kMembers = "instances";

  // The group's own listInstances is a POST. This asks the same of the zone's instances, with a GET.
  static void list_members(const Context& context, Look& look) {
    const auto* size = find(look.sighting.resource, "size");
    if (!size || *size == 0) return;
    const auto group = text_at(look.sighting.resource, "selfLink");
    const auto& path = call_labelled(context.kind, "listReferrers").path();
    const auto listing = look.fetch_all("members", api_url(context.kind, path, look.sighting.identity.parameters));
    if (look.is_absent()) look.unknown("the group's instances cannot be listed");
    if (!listing) return;
    json::array members;
    for (const auto& item : array_of(find(*listing, "items"))) {
      if (relative_name(text_in(&item, "referrer")) == relative_name(group))
        members.emplace_back(text_in(&item, "target"));
    }
    look.sighting.resource[kMembers] = std::move(members);
  }

  static Diff without_members(Diff diff) {
    std::erase_if(diff.differences, [](const Difference& difference) { return difference.api_field == kMembers; });
    return diff;
  }

  // Those that come are first, so that the group is never without one that serves.
  static void change_members(const Context& context, const json::object& live, const Diff& diff, Intents& intents) {
    const auto difference = std::ranges::find(diff.differences, kMembers, &Difference::api_field);
    if (difference == diff.differences.end()) return;
    const auto send = [&](std::string_view label, const json::array& these, const json::array& but_not) {
      json::array members;
      for (const auto& one : these) {
        const auto is_it = [&](const json::value& other) {
          return same_value(*difference->field, &one, &other, context.numbers);
        };
        if (std::ranges::none_of(but_not, is_it)) members.push_back(json::object{{"instance", one}});
      }
      if (members.empty()) return;
      intents.push_back(intent_of(context, {.method = call_labelled(context.kind, label),
                                            .body = json::object{{kMembers, std::move(members)}},
                                            .differences = {*difference},
                                            .live = &live,
                                            .witnesses = {std::string(kMembers)}}));
    };
    const auto& wanted = array_of(find(diff.resource, kMembers));
    const auto& present = array_of(find(live, kMembers));
    send("addInstances", wanted, present);
    send("removeInstances", present, wanted);
  }
};

}  // namespace

const Family& instance_group_family() {
  static const InstanceGroup kFamily;
  return kFamily;
}

}  // namespace kedge::compute

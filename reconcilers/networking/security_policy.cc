// A Cloud Armor policy is made with its rules, but from then on each rule has calls of its own.
#include <algorithm>

#include "reconcilers/core/requests.h"
#include "reconcilers/networking/families.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"

namespace kedge::networking {
namespace {

constexpr std::string_view kDefaultRulePriority = "2147483647";
constexpr std::string_view kRulesObligation = "write the remaining rules";
// A run of writes that is much longer is taken for a loop, unless it meets an obligation.
constexpr std::size_t kMostUnannouncedWrites = 12;

using ArmorRules = std::map<std::string, json::object>;  // by priority

ArmorRules armor_rules_of(const json::object& policy) {
  ArmorRules rules;
  for (const auto& rule : array_of(find(policy, "rules"))) {
    const auto* priority = member(&rule, "priority");
    rules.emplace(priority ? to_text(*priority) : "0", object_of(&rule));
  }
  return rules;
}

std::string armor_rule_path(std::string_view priority) {
  return item_path("spec.rule", "priority", std::string(priority));
}

// The mask names each field that changes, since one that is merely left out stays.
void send_changed_fields(Request& request, const json::object& from, const json::object& to) {
  Paths changed;
  for (const auto* side : {&from, &to}) {
    for (const auto& pair : *side) {
      const auto* was = from.if_contains(pair.key());
      const auto* is = to.if_contains(pair.key());
      if (!was || !is || *was != *is) changed.emplace(pair.key());
    }
  }
  request.mask.assign(changed.begin(), changed.end());
  auto& body = request.body.emplace();
  for (const auto& pair : to) {
    if (pair.key() == "priority" || changed.contains(std::string(pair.key()))) body.insert(pair);
  }
}

class SecurityPolicies : public Family {
 public:
  // The default rule cannot be removed, and to reset it might let in what it kept out.
  void prepare(const Context& /*context*/, const json::object* /*live*/, json::object& desired,
               Ownership& ownership) const override {
    const auto is_default = [](const json::value& rule) {
      const auto* priority = member(&rule, "priority");
      return priority && to_text(*priority) == kDefaultRulePriority;
    };
    if (std::ranges::any_of(array_of(find(desired, "spec.rule")), is_default)) return;
    const auto path = armor_rule_path(kDefaultRulePriority);
    std::erase_if(ownership.owned, [&](const std::string& owned) { return covers(path, owned); });
  }

  // Rules are added first and removed last, so that one which moves to another priority is never missing.
  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto rest = diff;
    std::erase_if(rest.differences, [](const Difference& difference) { return difference.api_field == "rules"; });
    auto intents = Family::update(context, live, rest);
    if (!intents) return intents;
    const auto add = [&](std::string_view label, const std::string& priority, const auto& fill) {
      Request request{.method = call_labelled(context.kind, label),
                      .parameters = {{"priority", priority}},
                      .live = &live,
                      .witnesses = {"rules"}};
      std::ranges::copy_if(diff.differences, std::back_inserter(request.differences),
                           [&](const Difference& one) { return covers(armor_rule_path(priority), one.change.path()); });
      if (request.differences.empty()) return;
      fill(request);
      intents->push_back(intent_of(context, request));
    };
    const auto before = armor_rules_of(writable_part(context.kind.fields(), live));
    const auto after = armor_rules_of(diff.resource);
    for (const auto& rule : after) {
      if (!before.contains(rule.first)) add("addRule", rule.first, [&](Request& call) { call.body = rule.second; });
    }
    for (const auto& rule : after) {
      if (!before.contains(rule.first)) continue;
      add("patchRule", rule.first,
          [&](Request& call) { send_changed_fields(call, before.at(rule.first), rule.second); });
    }
    for (const auto& rule : before) {
      if (!after.contains(rule.first)) add("removeRule", rule.first, [](Request&) {});
    }
    if (intents->size() > kMostUnannouncedWrites) context.obligations.emplace(kRulesObligation);
    return intents;
  }

  Intents oblige(Context& context, const json::object& /*live*/, const Diff* diff) const override {
    if (diff && diff->differences.empty()) context.obligations.clear();
    return {};
  }
};

}  // namespace

const Family& security_policy_family() {
  static const SecurityPolicies kFamily;
  return kFamily;
}

}  // namespace kedge::networking

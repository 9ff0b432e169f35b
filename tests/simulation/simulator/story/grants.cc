#include "tests/simulation/simulator/story/grants.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reconcilers/schema/text.h"

namespace kedge::simulator {
namespace {

using Grants = std::set<std::string>;

// So few that objects often want the same grant.
constexpr std::array kRoles = {"roles/viewer", "roles/editor", "roles/browser"};
constexpr std::array kMembers = {"user:ann@example.com", "user:bob@example.com", "group:ops@example.com"};

bool rules_policy(const Thing& thing) { return thing.kind->spec().child("auditConfigs") != nullptr; }

bool is_audit_config(const Thing& thing) { return thing.kind->spec().child("auditLogConfigs") != nullptr; }

// Each type of log in an audit config counts as a grant that reads "audit SERVICE TYPE".
bool is_log(const std::string& grant) { return grant.starts_with("audit "); }

json::object binding_for(const std::string& role, bool has_condition) {
  json::object binding = {{"role", role}};
  if (has_condition) binding["condition"] = {{"title", "until"}, {"expression", "request.time.getFullYear() < 2100"}};
  return binding;
}

json::object draw_binding(StoryDice& dice) {
  const auto* role = dice.pick(kRoles);
  return binding_for(role, dice.chance(20));
}

void draw_bindings(StoryDice& dice, const Thing& thing, json::object& spec) {
  if (is_audit_config(thing)) {
    spec["service"] = fmt::format("service{}.googleapis.com", thing.number);
    auto& logs = spec["auditLogConfigs"].emplace_array();
    logs.push_back(json::object{{"logType", dice.chance(50) ? "DATA_READ" : "DATA_WRITE"}});
    if (dice.chance(50)) logs.push_back(json::object{{"logType", "ADMIN_READ"}});
    return;
  }
  if (thing.kind->spec().child("role")) {
    spec.erase("condition");
    for (const auto& pair : draw_binding(dice)) spec[pair.key()] = pair.value();
    spec["member"] = dice.pick(kMembers);
    return;
  }
  auto& bindings = spec["bindings"].emplace_array();
  for (auto count = 1 + dice.below(3); count > 0; --count) {
    auto& members = bindings.emplace_back(draw_binding(dice)).as_object()["members"].emplace_array();
    const auto* who = dice.pick(kMembers);
    members.push_back(rules_policy(thing) ? json::value(who) : json::object{{"member", who}});
  }
}

// Of a policy, or of the spec of any of the kinds.
Grants grants_in(const json::object& holder) {
  Grants grants;
  const auto add = [&](const json::object& binding, const json::value& who) {
    const auto text = text_of(who.is_string() ? &who : member(&who, "member"));
    grants.insert(trim(fmt::format("{} {} {}", text_at(binding, "role"), text, text_at(binding, "condition.title"))));
  };
  if (const auto* who = find(holder, "member")) add(holder, *who);
  for (const auto& binding : array_of(find(holder, "bindings"))) {
    for (const auto& who : array_of(member(&binding, "members"))) add(binding.as_object(), who);
  }
  const auto add_logs = [&](const json::object& config) {
    for (const auto& log : array_of(find(config, "auditLogConfigs")))
      grants.insert(fmt::format("audit {} {}", text_at(config, "service"), text_of(member(&log, "logType"))));
  };
  add_logs(holder);
  for (const auto& config : array_of(find(holder, "auditConfigs"))) add_logs(config.as_object());
  return grants;
}

json::object policy_with(const Grants& grants) {
  json::array bindings;
  std::map<std::string, json::array> logs;
  for (const auto& grant : grants) {
    const auto words = split(grant, ' ');
    if (is_log(grant)) {
      logs[words[1]].push_back(json::object{{"logType", words[2]}});
      continue;
    }
    auto head = binding_for(words[0], words.size() > 2);
    auto* binding = std::ranges::find_if(bindings, [&](const json::value& other) {
      return other.at("role") == head.at("role") && other.as_object().count("condition") == head.count("condition");
    });
    head["members"].emplace_array();
    if (binding == bindings.end()) binding = &bindings.emplace_back(std::move(head));
    binding->at("members").as_array().emplace_back(words[1]);
  }
  json::object policy;
  if (!bindings.empty()) policy["bindings"] = std::move(bindings);
  json::array configs;
  for (const auto& [service, types] : logs)
    configs.push_back(json::object{{"service", service}, {"auditLogConfigs", types}});
  if (!configs.empty()) policy["auditConfigs"] = std::move(configs);
  return policy;
}

template <typename Test>
bool any_granter(const Cast& cast, const std::string& name, Test test) {
  return std::ranges::any_of(
      cast.things, [&](const Thing& thing) { return thing.kind->is_grant() && thing.name() == name && test(thing); });
}

bool is_wanted(const Cast& cast, const std::string& name, const std::string& grant) {
  return any_granter(cast, name,
                     [&](const Thing& thing) { return thing.is_kept() && thing.wishes.grants.contains(grant); });
}

}  // namespace

json::object draw_grant(Cast& cast, Author& author, StoryDice& dice, Thing& thing) {
  std::vector<Thing*> holders = {nullptr};  // for the project
  for (auto& other : cast.things) {
    if (is_audit_config(thing)) break;
    // A story knows a policy by its resource's name, and so needs that name in advance.
    if (other.is_kept() && other.kind->api().has_iam() && !other.kind->api().server_id()) holders.push_back(&other);
    if (other.is_kept() && other.kind->is_grant())
      holders.insert(holders.end(), 4, other.targets.empty() ? nullptr : other.targets.front());
  }
  const auto name_of = [](const Thing* holder) {
    return holder ? holder->name() : fmt::format("projects/{}", kStoryProject);
  };
  std::erase_if(holders, [&](const Thing* holder) {
    return rules_policy(thing) && any_granter(cast, name_of(holder), rules_policy);
  });
  auto* holder = holders.empty() ? &author.invent(*cast.catalog.find("PubSubTopic")) : dice.pick(holders);
  json::object spec;
  spec["resourceRef"] = holder ? json::object{{"kind", holder->kind->name()}, {"name", holder->wishes.key.name}}
                               : json::object{{"kind", "Project"}, {"external", name_of(nullptr)}};
  if (holder) thing.targets.push_back(holder);
  draw_bindings(dice, thing, spec);
  return spec;
}

bool edit_grant(StoryDice& dice, const Thing& thing, json::object& manifest) {
  const auto before = manifest;
  draw_bindings(dice, thing, manifest.at("spec").as_object());
  return manifest != before;
}

void record_grants(Cast& cast) {
  for (auto& thing : cast.things) {
    if (!thing.kind->is_grant()) continue;
    cast.policies[thing.name()].was_ruled |= rules_policy(thing);
    thing.wishes.grants = grants_in(thing.wishes.manifest.at("spec").as_object());
    thing.wishes.given_grants.insert(thing.wishes.grants.begin(), thing.wishes.grants.end());
  }
  for (const auto& thing : cast.things) {
    if (!thing.kind->is_grant()) continue;
    auto& record = cast.policies[thing.name()];
    for (const auto& grant : thing.wishes.given_grants) {
      // The object that it has replaced may still be on its way out, and takes along what no other wants.
      const bool is_left =
          thing.wishes.fate == Wishes::Fate::kAbandoned && thing.wishes.grants.contains(grant) && !thing.is_renamed;
      if ((!is_left || record.was_ruled) && !is_wanted(cast, thing.name(), grant)) record.droppable.insert(grant);
    }
  }
}

bool write_policy_by_hand(Cast& cast, StoryDice& dice, bool adds) {
  std::vector<const Thing*> granters;
  for (const auto& thing : cast.things) {
    if (thing.kind->is_grant() && thing.is_kept() && (thing.targets.empty() || thing.targets.front()->view))
      granters.push_back(&thing);
  }
  if (granters.empty()) return false;
  const auto& thing = *dice.pick(granters);
  auto& record = cast.policies[thing.name()];
  auto grants = record.held;
  if (adds) {
    const auto* role = dice.pick(kRoles);
    const auto grant =
        fmt::format("{} user:other{}@example.com{}", role, ++cast.last_number, dice.chance(30) ? " until" : "");
    grants.insert(grant);
    record.foreign.insert(grant);
  } else if (grants.erase(dice.pick(thing.wishes.grants)) == 0) {
    return false;
  }
  cast.by_hand(nullptr, "PUT", thing.name() + ":iam", policy_with(grants));
  return true;
}

void watch_policy(Cast& cast, const std::string& name, const json::object* policy, bool by_hand) {
  auto& record = cast.policies[name];
  const auto before = std::exchange(record.held, policy ? grants_in(*policy) : Grants());
  if (by_hand || !policy) return;
  for (const auto& grant : before) {
    const bool stays = record.held.contains(grant);
    const auto what = fmt::format("kedge took {} out of the policy of {}", grant, name);
    if (record.foreign.contains(grant)) {
      if (!record.was_ruled) cast.check(invariant::kGrantsSurvive, stays, what);
    } else if (!stays) {
      cast.check(invariant::kDeletedForCause, record.droppable.contains(grant), what);
    }
  }
  for (const auto& grant : record.held) {
    const auto gave = [&](const Thing& thing) { return thing.wishes.given_grants.contains(grant); };
    if (before.contains(grant)) continue;
    for (const auto& thing : cast.things) {
      if (thing.kind->is_grant() && thing.name() == name && gave(thing)) cast.stage.count("kind", thing.kind->name());
    }
    cast.check(invariant::kWrittenAsAsked, any_granter(cast, name, gave),
               fmt::format("kedge granted {} on {}", grant, name));
  }
}

std::string grant_shortfall(const Cast& cast, const Thing& thing) {
  const auto& name = thing.name();
  const auto& held = cast.policies.at(name).held;
  for (const auto& grant : thing.is_kept() ? thing.wishes.grants : Grants()) {
    if (!held.contains(grant)) return fmt::format("{} lacks {}", name, grant);
  }
  const bool rules = thing.is_kept() && rules_policy(thing);
  for (const auto& grant : held) {
    const auto left = [&](const Thing& other) {
      return other.wishes.fate == Wishes::Fate::kAbandoned && other.wishes.given_grants.contains(grant);
    };
    if (!is_wanted(cast, name, grant) &&
        ((rules && !is_log(grant)) || (thing.wishes.given_grants.contains(grant) && !any_granter(cast, name, left))))
      return fmt::format("{} still has {}", name, grant);
  }
  return {};
}

}  // namespace kedge::simulator

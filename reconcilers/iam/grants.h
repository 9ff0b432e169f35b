#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "proto/event.pb.h"
#include "reconcilers/core/family.h"

namespace kedge {

// A grant is {role, member, condition?}. These go by an id that is the same for all spellings of one.
using Grants = std::map<std::string, json::object>;

void add_grant(Grants& grants, const std::string& role, const std::string& member, const json::value* condition);
Grants grants_in(const json::array& bindings);
json::array bindings_of(const Grants& grants);

// In place of a grant's id, for a policy's audit configs.
inline constexpr std::string_view kAuditConfigs = "auditConfigs";
// Equal for two lists of audit configs that mean the same.
std::string audit_meaning(const json::array& configs);

// Those of the configs that are, or are not, for one of the services.
json::array audit_configs_among(const json::array& configs, const Paths& services, bool is_among);

// The policy with those grants added and removed. All else in it stays as it was read.
json::object edited(json::object policy, const Grants& added, const Grants& removed);

pb::Change change_of(const json::object& grant, bool is_added, pb::Cause cause);

// What one object asks of its target.
struct Wish {
  enum class Stance { kEnforces, kObserves, kHolds };  // One that holds has nothing added or removed for it.

  static Wish of(const pb::Findings& findings);
  std::string text() const;
  bool holds_nothing() const { return held.empty() && !holds_audit; }
  // The same for all that ask the same of one service.
  std::string audit_id() const { return audit_service + "\n" + audit_meaning(audit_configs.value_or(json::array())); }

  Stance stance = Stance::kHolds;
  Grants grants;
  Grants held;  // that it has made or adopted. Those that it no longer wants are to go, unless another object does.
  bool is_whole = false;  // Grants that no object wants are to go too.
  std::optional<json::array> audit_configs;
  std::string audit_service;  // If set, `audit_configs` speak for this service alone.
  bool holds_audit = false;   // It has made or adopted that service's config.
  std::uint64_t asked_seq = 0;
  std::uint64_t since_seq = 0;  // Only a read after this can answer it.
};

// Whether the object was settled before an upgrade, and has neither been found so again nor been resumed. Nothing is
// written for it until then.
bool is_unconfirmed(const pb::ObjectState& object, std::uint64_t upgrade_seq);

// What the target knows, as of the newest wish that it has served.
struct Standing {
  static Standing of(const json::object& notes);
  void put_in(json::object& notes) const;

  std::uint64_t served_seq = 0;
  std::uint64_t upgrade_seq = 0;  // under which the rest was worked out
  Grants missing;
  Grants surplus;
  bool audit_differs = false;
  json::object rejected;       // by a grant's id: {message, lasting, retryMs, seq, tries}
  std::uint64_t seen_seq = 0;  // As `served_seq`, but by a read that found the policy.
  json::object unmet_audits;   // by Wish::audit_id: what the policy has instead
};

// The kinds that have a policy, though kedge does not keep their resources; else the catalog's.
const Kind* kind_with_policy(const Catalog& catalog, std::string_view name);

// setIamPolicy. `live` is null in a plan for a resource that does not exist yet.
pb::Intent set_policy_intent(const Context& context, json::object policy, const json::object* live,
                             std::vector<Difference> differences, bool with_audit_configs);

}  // namespace kedge

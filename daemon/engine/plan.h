#pragma once

#include <cstdint>
#include <expected>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/engine/engine.h"

namespace kedge {

// What the daemon would do about a submission. It is the daemon's own engine on a fork of the state, stopped before
// each write. Drive `engine()` until it is idle, then take the `result`.
class Plan {
 public:
  // `below` is null for `plan --direct`.
  Plan(const Tables* below, const Catalog& catalog, const pb::Settings& settings, const Vault& vault, Budgets& budgets);

  // Gives a plan with no daemon its past: the manifests that were last applied, and those that are only referred to.
  // The submission gains the deletions that follow. The error is about a manifest of that past.
  std::expected<void, std::string> assume(std::vector<Manifest> base, std::vector<Manifest> context,
                                          Submission& submission, std::int64_t now_ms);

  void submit(Submission submission, std::int64_t now_ms);

  Engine& engine() { return engine_; }

  // {"resources": [...]}, as docs/commands.md describes it.
  json::object result() const;

 private:
  void stand_in_for_secrets(std::vector<Manifest>& past, Submission& submission);
  void rehearse_with_dependencies(const std::string& key, std::int64_t now_ms);
  json::object entry(const Verdict& verdict) const;

  bool is_direct_;
  bool is_as_enforced_ = false;
  State unplanned_;  // with the pauses, which the engine's fork lacks
  Observer nobody_;
  Engine engine_;
  std::vector<Verdict> verdicts_;
  std::set<std::string> unnamed_;     // in the base, with ids that the server made and only a daemon would know
  std::set<std::string> bystanders_;  // not in the submission, but referring to something that it changes
  std::map<std::string, std::set<std::string>> unchecked_;
};

// For `Submission::stored`: all that stand for resources, in one namespace or, with "", in all.
std::vector<Key> stored_keys(const World& world, const std::string& space);

}  // namespace kedge

#pragma once

#include <re2/re2.h>

#include <memory>
#include <string>
#include <vector>

#include "ops/sandbox/rules.h"
#include "proto/api.pb.h"

namespace kedge::sandbox {

enum class Action { kGet, kList, kCreate, kUpdate, kDelete, kMove, kPoll, kOther };

inline bool is_write(Action action) {
  return action != Action::kGet && action != Action::kList && action != Action::kPoll;
}

// The parameter that Kind::operation_name ends in.
inline constexpr std::string_view kOperationId = "operation_id";

struct Route {
  Action action = Action::kOther;
  pb::Method method;
  std::string path;  // a template in the parameters of the name, from the root
  Parameters query;  // what the method's own template has: a text, or a parameter such as "{id}"
  Rules::Verb verb = nullptr;
};

// A kind as the sandbox serves it.
struct Kind {
  explicit Kind(pb::Api description);

  Verdict check_id(std::string_view id) const;
  // What the `name` field of a resource holds.
  std::string name_value(const Parameters& parameters) const;
  // What no two resources may share; empty if the kind has no `unique_by`.
  std::string unique_key(const std::string& name, const json::object& resource) const;
  std::vector<std::string> index_keys(const std::string& name, const json::object& resource) const;
  // Compute and SQL Admin are older than Google's rules for APIs, and differ in their paging and their errors.
  bool is_legacy() const { return api.operations() == pb::COMPUTE || api.operations() == pb::SQL_ADMIN; }
  std::string_view page_size_key() const { return is_legacy() ? "maxResults" : "pageSize"; }

  pb::Api api;
  std::string type;            // names its table in the Store
  std::string operation_name;  // a template below the base path; empty if the kind has no operations
  Rules rules;
  std::vector<Route> routes;  // The first that matches is taken.
  std::unique_ptr<RE2> id_pattern;
};

}  // namespace kedge::sandbox

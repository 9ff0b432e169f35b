#pragma once

#include <string>
#include <vector>

#include "ops/sandbox/rules.h"
#include "proto/api.pb.h"

namespace kedge::sandbox {

inline bool is_write(Action action) {
  using enum Action;
  return action != kGet && action != kList && action != kPoll && action != kRead && action != kGetPolicy;
}

// In a name, it stands for a parameter that is empty.
inline constexpr std::string_view kEmptyParameter = "_";

// In a name, it stands for a slash within a parameter that came in the query or the body.
inline constexpr std::string_view kSlashInParameter = "%2F";

// The parameter that Kind::operation_name ends in.
inline constexpr std::string_view kOperationId = "operation_id";

struct Route {
  Action action = Action::kOther;
  pb::Method method;
  std::string path;  // a template in the parameters of the name, from the root
  Parameters query;  // what the method's own template has: a text, or a parameter such as "{id}"
  Rules::Verb verb = nullptr;
  Rules::Handler handler = nullptr;
  std::size_t literals = 0;  // how much of `path` is not parameters
};

pb::Method plain_method(const std::string& verb, const std::string& path);

// A kind as the sandbox serves it.
struct Kind {
  explicit Kind(pb::Api description);

  void add_route(Action action, const pb::Method& method, Rules::Verb verb = nullptr);

  // A template with {name} and {collection} spelt out.
  std::string in_full(std::string pattern) const;
  bool is_named_by(std::string_view key) const;
  // The create's fills that are fields of the resource, with their paths from there.
  std::vector<pb::Method::Fill> own_fills() const;
  // What Table::holders finds a resource by, if the kind has a `claim`.
  std::string claim_key(const Parameters& parameters) const;
  Verdict check_id(std::string_view id) const;
  // What the `name` field of a resource holds.
  std::string name_value(const Parameters& parameters) const;
  // What no two resources may share; empty if the kind has no `unique_by`.
  std::string unique_key(const std::string& name, const json::object& resource) const;
  std::vector<std::string> index_keys(const std::string& name, const json::object& resource) const;
  bool is_storage() const { return api.host() == "storage.googleapis.com"; }
  bool is_bigquery() const { return api.host() == "bigquery.googleapis.com"; }
  // These are older than Google's rules for APIs, and differ in their paging and their errors.
  bool is_legacy() const {
    return api.operations() == pb::COMPUTE || api.operations() == pb::SQL_ADMIN || is_storage();
  }
  std::string_view page_size_key() const { return is_legacy() || is_bigquery() ? "maxResults" : "pageSize"; }

  pb::Api api;
  std::string type;             // names its table in the Store
  std::string operation_name;   // a template below the base path; empty if the kind has no operations
  std::string other_base_path;  // of the version of the API that alone has some of its fields; may be empty
  Rules rules;
  std::vector<Route> routes;
  bool yields = false;        // to another kind that has the same form of name, where no host tells them apart
  bool is_container = false;  // Every one exists, and none is stored.
};

}  // namespace kedge::sandbox

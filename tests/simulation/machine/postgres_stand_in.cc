#include "tests/simulation/machine/postgres_stand_in.h"

#include <re2/re2.h>

#include <algorithm>
#include <stdexcept>

#include "reconcilers/schema/json.h"

namespace kedge {
namespace {

constexpr std::string_view kDenied = "42501";
constexpr std::string_view kNoSuchRole = "42704";
constexpr std::string_view kTaken = "42710";

// Whether the statement has that form, in which % stands for a name.
bool has_form(const std::string& statement, std::string form, std::string& first, std::string& second) {
  static std::map<std::string, const RE2> patterns;
  RE2::GlobalReplace(&form, "%", R"re("((?:[^"]|"")+)")re");
  const auto& pattern = patterns.try_emplace(form, "(?s)" + form).first->second;
  if (!RE2::FullMatch(statement, pattern, &first, &second)) return false;
  RE2::GlobalReplace(&first, "\"\"", "\"");
  if (!statement.starts_with("COMMENT")) RE2::GlobalReplace(&second, "\"\"", "\"");
  return true;
}

std::string text_of_literal(std::string literal) {
  const bool has_escapes = literal.starts_with('E');
  literal = literal.substr(has_escapes ? 2 : 1, literal.size() - (has_escapes ? 3 : 2));
  RE2::GlobalReplace(&literal, "''", "'");
  if (has_escapes) RE2::GlobalReplace(&literal, R"(\\(.))", R"(\1)");
  return literal;
}

// Gives the SQLSTATE of its failure, or "".
std::string_view execute(PostgresStandIn& server, const std::string& statement, bool by_superuser) {
  std::string name;
  std::string rest;
  const auto is = [&](const char* form) { return has_form(statement, form, name, rest); };
  if (statement.starts_with("SELECT")) return {};
  if (is("CREATE ROLE % LOGIN( SUPERUSER|)")) {
    if (server.roles.contains(name)) return kTaken;
    auto& role = server.add(name);
    role.can_log_in = true;
    role.is_superuser = !rest.empty();
    return role.is_superuser && !by_superuser ? kDenied : "";
  }
  if (is("GRANT % TO %") || is("REVOKE % FROM %")) {
    if (!server.roles.contains(name) || !server.roles.contains(rest)) return kNoSuchRole;
    auto& groups = server.roles[rest].groups;
    statement.starts_with("GRANT") ? static_cast<void>(groups.insert(name)) : static_cast<void>(groups.erase(name));
    return server.roles[name].is_superuser && !by_superuser ? kDenied : "";
  }
  const bool renames = is("ALTER ROLE % RENAME TO %");
  const bool comments = !renames && is("COMMENT ON ROLE % IS (E?'(?:[^']|'')*')");
  if (!renames && !comments && !is("ALTER ROLE % ((?:NO)?(?:LOGIN|SUPERUSER))"))
    throw std::runtime_error("kedge sent the statement " + statement);
  if (!server.roles.contains(name)) return kNoSuchRole;
  auto& role = server.roles[name];
  if (!by_superuser && (role.is_superuser || (!renames && rest.ends_with("SUPERUSER")))) return kDenied;
  if (renames && server.roles.contains(rest)) return kTaken;
  if (renames) {
    server.rename(name, rest);
  } else if (comments) {
    role.comment = text_of_literal(rest);
  } else {
    (rest.ends_with("LOGIN") ? role.can_log_in : role.is_superuser) = !rest.starts_with("NO");
  }
  return {};
}

}  // namespace

PostgresStandIn::Role& PostgresStandIn::add(const std::string& name) { return roles[name] = {.oid = ++last_oid}; }

void PostgresStandIn::rename(const std::string& from, const std::string& to) {
  roles[to] = roles.extract(from).mapped();
  for (auto& [name, role] : roles) {
    if (role.groups.erase(from) > 0) role.groups.insert(to);
  }
}

SqlResponse PostgresStandIn::handle(const SqlRequest& request) {
  SqlResponse response;
  if (!is_write(request)) {
    const auto said = [](bool holds) { return holds ? "t" : "f"; };
    for (const auto& [name, role] : roles) {
      const auto* is_own = said(name == request.user);
      response.rows.push_back(
          {name, std::to_string(role.oid), said(role.can_log_in), said(role.is_superuser), is_own, is_own, is_own,
           role.comment, to_text(json::array(role.groups.begin(), role.groups.end())), is_standby ? "on" : "off", "t"});
    }
    return response;
  }
  const auto before = roles;
  for (std::size_t i = 0; i < request.statements.size(); ++i) {
    const auto state =
        is_standby ? "25006" : execute(*this, request.statements[i], before.at(request.user).is_superuser);
    if (state.empty()) continue;
    roles = before;
    return {.sqlstate = std::string(state), .message = "the statement failed", .statement = i};
  }
  if (committed) committed(before);
  return response;
}

HttpResponse PostgresStandIn::handle(const HttpRequest& request) const {
  const auto team = teams.find(request.url.substr(request.url.rfind('/') + 1));
  if (team == teams.end()) return {.status = 404};
  json::object body;
  body["member"] = json::array(team->second.begin(), team->second.end());
  return {.body = to_text(body)};
}

bool is_write(const SqlRequest& request) {
  return !std::ranges::all_of(request.statements, [](const std::string& text) { return text.starts_with("SELECT"); });
}

}  // namespace kedge

#include "reconcilers/postgres/roles.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/fold.h"
#include "reconcilers/schema/text.h"

namespace kedge::postgres {
namespace {

constexpr std::string_view kMarkStart = "kedge: {";
constexpr const char* kRolesSlot = "roles";

// Any role may read all of this. Functions have their schema, lest a user's own take their place.
constexpr const char* kRolesQuery =
    "SELECT r.rolname, r.oid, r.rolcanlogin, r.rolsuper, r.rolcreaterole, r.rolname = current_user, "
    "r.rolname = session_user, d.description, "
    "pg_catalog.array_to_json(ARRAY(SELECT g.rolname FROM pg_catalog.pg_auth_members m "
    "JOIN pg_catalog.pg_roles g ON g.oid = m.roleid WHERE m.member = r.oid ORDER BY 1)), "
    "pg_catalog.current_setting('transaction_read_only'), "
    "pg_catalog.current_setting('server_version_num')::int < 160000 "
    "OR pg_catalog.pg_has_role(r.oid, 'MEMBER WITH ADMIN OPTION') "
    "FROM pg_catalog.pg_roles r LEFT JOIN pg_catalog.pg_shdescription d "
    "ON d.objoid = r.oid AND d.classoid = 'pg_catalog.pg_authid'::pg_catalog.regclass::pg_catalog.oid ORDER BY 1";

enum Column : std::uint8_t {
  kName,
  kOid,
  kLogin,
  kSuperuser,
  kCreatesRoles,
  kIsCurrent,
  kIsSession,
  kComment,
  kGroups,
  kReadOnly,
  kIsAdministered,
  kColumns
};

void take_comment(const std::string& comment, Role& role) {
  std::vector<std::string> others;
  for (auto& line : split(comment, '\n')) {
    const auto mark = line.starts_with(kMarkStart) ? parse_object(line.substr(kMarkStart.size() - 1)) : std::nullopt;
    if (mark && why_no_name(text_at(*mark, "member")).empty()) {
      role.mark = {text_at(*mark, "server"), text_at(*mark, "team"), text_at(*mark, "member"),
                   names_in(find(*mark, "memberOf"))};
    } else {
      others.push_back(std::move(line));
    }
  }
  role.remark = fmt::to_string(fmt::join(others, "\n"));
}

Role role_in(const json::array& row) {
  Role role{.name = text_of(&row[kName]),
            .oid = text_of(&row[kOid]),
            .can_log_in = row[kLogin] == "t",
            .is_superuser = row[kSuperuser] == "t",
            .is_in_use = row[kIsCurrent] == "t" || row[kIsSession] == "t",
            .is_administered = row[kIsAdministered] == "t",
            .has_legible_comment = row[kComment].is_string()};
  if (const auto groups = parse_json(text_of(&row[kGroups]))) role.groups = names_in(&*groups);
  take_comment(text_of(&row[kComment]), role);
  return role;
}

}  // namespace

std::string comment_of(const std::string& remark, const Mark& mark) {
  json::object line = {{"server", mark.server}, {"team", mark.team}, {"member", mark.member}};
  if (!mark.groups.empty()) line["memberOf"] = json::array(mark.groups.begin(), mark.groups.end());
  return joined({remark, remark.empty() ? "" : "\n", kMarkStart, to_text(line).substr(1)});
}

std::optional<Roles> look_up_roles(pb::SqlCall connection, Look& look) {
  connection.add_statements()->set_text(kRolesQuery);
  const auto body = look.fetch(read_by_sql(kRolesSlot, std::move(connection)));
  if (!body) return std::nullopt;
  const auto& rows = array_of(find(*body, "rows"));
  const auto is_whole = [](const json::value& row) { return array_of(&row).size() == kColumns; };
  const auto* own = std::ranges::all_of(rows, is_whole)
                        ? std::ranges::find(rows, "t", [](const auto& row) { return text_of(&row.at(kIsCurrent)); })
                        : rows.end();
  if (own == rows.end()) return look.unknown("the answer is not a list of roles");
  if (own->at(kReadOnly) != "off") {
    look.wait({reason::kUpdateFailed, "The server is read-only, as a standby is, so its roles are unknown", false});
    return std::nullopt;
  }
  const auto& reply = reading_in(look.object().state, kRolesSlot)->reply();
  Roles roles{.may_manage = own->at(kSuperuser) == "t" || own->at(kCreatesRoles) == "t",
              .may_make_superusers = own->at(kSuperuser) == "t",
              .url = reply.url().substr(0, reply.url().rfind('/')),
              .digest = reply.body()};
  for (const auto& row : rows) {
    if (row.at(kName).is_string()) roles.by_name[text_of(&row.at(kName))] = role_in(row.get_array());
  }
  return roles;
}

}  // namespace kedge::postgres

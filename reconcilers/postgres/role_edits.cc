#include "reconcilers/postgres/role_edits.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::postgres {
namespace {

std::string subject_of_role(const std::string& member) { return "the role " + to_text(json::value(member)); }
std::string subject_of_name(const std::string& member) { return "the renaming of " + to_text(json::value(member)); }
std::string subject_of_group(const std::string& group) { return "membership in " + to_text(json::value(group)); }
std::string subject_of_membership(const std::string& member, const std::string& group) {
  return fmt::format("{} for {}", subject_of_group(group), to_text(json::value(member)));
}

json::value listed(const Names& names) { return json::array(names.begin(), names.end()); }

// The statements that take a role from what it is to what it is to be.
class EditWriter {
 public:
  explicit EditWriter(const Role& to) : to_(to), member_(to.mark->member), name_(identifier(to.name)) {}

  RoleEdit create() && {
    say(fmt::format("CREATE ROLE {} LOGIN{}", name_, to_.is_superuser ? " SUPERUSER" : ""));
    regroup({});
    comment();
    note("", nullptr, json::object{{"login", true}, {"superuser", to_.is_superuser}, {"memberOf", listed(to_.groups)}});
    edit_.makes_superuser = to_.is_superuser;
    return std::move(edit_);
  }

  RoleEdit alter(const Role& from) && {
    if (from.name != to_.name) {
      say(fmt::format("ALTER ROLE {} RENAME TO {}", identifier(from.name), name_), subject_of_name(member_));
      note("name", json::string(from.name), json::string(to_.name));
    }
    // Only a superuser may so much as spell out NOSUPERUSER.
    flip("LOGIN", from.can_log_in, to_.can_log_in);
    flip("SUPERUSER", from.is_superuser, to_.is_superuser);
    edit_.makes_superuser = to_.is_superuser && !from.is_superuser;
    regroup(from.groups);
    if (from.groups != to_.groups) note("memberOf", listed(from.groups), listed(to_.groups));
    if (from.mark == to_.mark || !from.has_legible_comment) return std::move(edit_);
    comment();
    if (!from.mark || edit_.changes.empty())
      note("comment", json::string(from.mark ? comment_of(from.remark, *from.mark) : from.remark),
           json::string(comment_of(to_.remark, *to_.mark)));
    return std::move(edit_);
  }

 private:
  void say(std::string text, const std::string& subject = {}) {
    auto& statement = edit_.statements.emplace_back();
    statement.set_text(std::move(text));
    statement.set_subject(subject.empty() ? subject_of_role(member_) : subject);
  }

  void say_of_group(std::string text, const std::string& group) {
    say(std::move(text), subject_of_membership(member_, group));
    edit_.statements.back().set_wider_subject(subject_of_group(group));
  }

  void note(std::string_view field, const json::value& from, const json::value& to) {
    const auto within = [&](const std::string& path) { return field.empty() ? path : child_path(path, field); };
    auto& change = edit_.changes.emplace_back();
    change.set_path(within(item_path("roles", "member", member_)));
    change.set_field(within("roles"));
    change.set_from(to_text(from));
    change.set_to(to_text(to));
  }

  void flip(std::string_view attribute, bool from, bool to) {
    if (from == to) return;
    say(fmt::format("ALTER ROLE {} {}{}", name_, to ? "" : "NO", attribute));
    note(lower(attribute), from, to);
    edit_.takes_away |= from;
  }

  void regroup(const Names& from) {
    for (const auto& group : from) {
      if (to_.groups.contains(group)) continue;
      say_of_group(fmt::format("REVOKE {} FROM {}", identifier(group), name_), group);
      edit_.takes_away = true;
    }
    for (const auto& group : to_.groups) {
      if (!from.contains(group)) say_of_group(fmt::format("GRANT {} TO {}", identifier(group), name_), group);
    }
  }

  void comment() { say(fmt::format("COMMENT ON ROLE {} IS {}", name_, literal(comment_of(to_.remark, *to_.mark)))); }

  const Role& to_;
  const std::string& member_;
  std::string name_;
  RoleEdit edit_;
};

class Comparison {
 public:
  Comparison(const Roster& roster, const Roles& roles, const Rules& rules)
      : roster_(roster), roles_(roles), rules_(rules) {}

  RoleEdits run() && {
    find_ours();
    for (const auto& group : rules_.groups) {
      if (!role_named(group)) hinder(reason::kUpdateFailed, "spec.memberOf: there is no role " + quote(group));
    }
    if (!roster_.superusers.empty() && !roles_.may_make_superusers) {
      hinder(reason::kUpdateFailed,
             fmt::format("The server cannot grant SUPERUSER, since kedge's own role lacks it, as on Cloud SQL. {} "
                         "member{} only LOGIN",
                         roster_.superusers.size(), roster_.superusers.size() == 1 ? " gets" : "s get"));
    }
    for (const auto& member : roster_.members) serve(member);
    for (const auto& [member, role] : unclaimed_) retire(member, *role);
    for (const auto& [subject, refusal] : rules_.refused) result_.obstacles.push_back(refusal);
    return std::move(result_);
  }

 private:
  const Role* role_named(const std::string& name) const {
    const auto found = roles_.by_name.find(name);
    return found == roles_.by_name.end() ? nullptr : &found->second;
  }

  void hinder(std::string_view why, std::string message) { result_.obstacles.push_back({why, std::move(message)}); }

  bool is_refused(const std::string& member, const std::string& group) const {
    return rules_.refused.contains(subject_of_group(group)) ||
           rules_.refused.contains(subject_of_membership(member, group));
  }

  // A PostgresServer that has taken the place of another, in its namespace and for its team, inherits its roles.
  bool is_our(const Mark& mark) const {
    const auto space = rules_.server.substr(0, rules_.server.find('/') + 1);
    return mark.server == rules_.server ||
           (mark.server.starts_with(space) && mark.team == rules_.team && !rules_.exists(mark.server));
  }

  // Empty unless it is ours. Someone may have written over its comment since the last read.
  std::string member_of(const Role& role) const {
    if (role.is_in_use || is_reserved(role.name) || rules_.ignored.contains(role.name)) return {};
    if (role.mark) return is_our(*role.mark) && !rules_.ignored.contains(role.mark->member) ? role.mark->member : "";
    const auto known = rules_.known.find(role.oid);
    const bool is_it = known != rules_.known.end() &&
                       (role.name == known->second || role.name == known->second + rules_.leaver_suffix);
    return is_it ? known->second : "";
  }

  void find_ours() {
    for (const auto& [name, role] : roles_.by_name) {
      const auto member = member_of(role);
      if (member.empty()) continue;
      unclaimed_.emplace(member, &role);
      result_.known[role.oid] = member;
      result_.logins += role.can_log_in ? 1 : 0;
      result_.superusers += role.is_superuser ? 1 : 0;
    }
  }

  void serve(const std::string& member) {
    if (rules_.ignored.contains(member)) return;
    const auto* named = role_named(member);
    if (const auto why = why_no_name(member); !why.empty())
      return hinder(reason::kUpdateFailed, fmt::format("The name {} {}", quote(member), why));
    if (is_reserved(member) || (named && named->is_in_use)) {
      return hinder(reason::kManagementConflict,
                    fmt::format("{} is {} own role, which kedge never changes", quote(member),
                                is_reserved(member) ? "PostgreSQL's" : "kedge's"));
    }
    // With no role of that name, one of ours may have been renamed.
    const auto [first, last] = unclaimed_.equal_range(member);
    const auto own = std::find_if(first, last, [&](const auto& entry) { return !named || entry.second == named; });
    if (own != last) return keep(member, unclaimed_.extract(own).mapped());
    if (named) return adopt(*named);
    if (rules_.creates) return keep(member, nullptr);
    hinder(reason::kNotFound,
           fmt::format("The role {} does not exist, and in this mode it is not made", quote(member)));
  }

  void adopt(const Role& role) {
    const auto title = "The role " + quote(role.name);
    if (const auto member = member_of(role); !member.empty()) {
      hinder(reason::kManagementConflict, fmt::format("{} is that of the member {}", title, quote(member)));
    } else if (role.mark && role.can_log_in && rules_.exists(role.mark->server)) {
      hinder(reason::kManagementConflict,
             fmt::format("{} is kept by the PostgresServer {}", title, quote(role.mark->server)));
    } else if (!role.has_legible_comment) {
      hinder(reason::kManagementConflict, title + " has a comment that is not UTF-8, to which no mark can be added");
    } else if (rules_.adopted.contains(role.name) || (rules_.adopts_all && !role.mark)) {
      keep(role.name, &role);
    } else {
      hinder(reason::kManagementConflict,
             title + " was not made by this object; list it in spec.adoptRoles or in spec.ignoreRoles");
    }
  }

  // The role as it is, with our mark and without the groups that memberOf has dropped. Those stay in the mark until a
  // read shows them gone, since a REVOKE can succeed and leave what someone else has granted.
  Role marked(const std::string& member, const Role* role) const {
    auto wanted = role ? *role : Role();
    const auto granted = wanted.mark && is_our(*wanted.mark) ? wanted.mark->groups : Names();
    auto& mark = wanted.mark.emplace(Mark{rules_.server, rules_.team, member});
    for (const auto& group : granted) {
      const bool is_to_go =
          !rules_.groups.contains(group) && !rules_.keeps_dropped_groups && wanted.groups.contains(group);
      if (is_to_go || rules_.groups.contains(group)) mark.groups.insert(group);
      if (is_to_go && !is_refused(member, group)) wanted.groups.erase(group);
    }
    return wanted;
  }

  void keep(const std::string& member, const Role* role) {
    auto wanted = marked(member, role);
    if (!role || !rules_.refused.contains(subject_of_name(member))) wanted.name = member;
    wanted.can_log_in = true;
    wanted.is_superuser = roster_.superusers.contains(member) && (roles_.may_make_superusers || wanted.is_superuser);
    for (const auto& group : rules_.groups) {
      if (group == member || !role_named(group) || is_refused(member, group)) continue;
      wanted.groups.insert(group);
      wanted.mark->groups.insert(group);
    }
    add(role, wanted);
  }

  void retire(const std::string& member, const Role& role) {
    auto wanted = marked(member, &role);
    wanted.can_log_in = wanted.is_superuser = false;
    const auto name = member + rules_.leaver_suffix;
    const bool is_free = !role_named(name) && !roster_.members.contains(name) && !rules_.ignored.contains(name) &&
                         why_no_name(name).empty() && !is_reserved(name);
    // A role that is also a group must keep its name.
    if (role.name == member && is_free && !rules_.groups.contains(member) &&
        !rules_.refused.contains(subject_of_name(member)))
      wanted.name = name;
    add(&role, wanted);
  }

  void add(const Role* role, const Role& wanted) {
    if (rules_.refused.contains(subject_of_role(wanted.mark->member))) return;
    auto edit = role ? EditWriter(wanted).alter(*role) : EditWriter(wanted).create();
    if (edit.statements.empty()) return;
    if (role && role->is_superuser && !roles_.may_make_superusers) {
      return hinder(
          reason::kUpdateFailed,
          fmt::format("The role {} is a superuser, so kedge's own role may not change it", quote(role->name)));
    }
    if (role && !role->is_administered && !roles_.may_make_superusers) {
      return hinder(reason::kUpdateFailed, "kedge's own role lacks the ADMIN option on the role " + quote(role->name));
    }
    result_.edits.push_back(std::move(edit));
  }

  const Roster& roster_;
  const Roles& roles_;
  const Rules& rules_;
  std::multimap<std::string, const Role*> unclaimed_;  // our roles, by member, until a member of the roster takes one
  RoleEdits result_;
};

}  // namespace

RoleEdits edits_for(const Roster& roster, const Roles& roles, const Rules& rules) {
  return Comparison(roster, roles, rules).run();
}

}  // namespace kedge::postgres

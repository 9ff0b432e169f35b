#include "reconcilers/iam/grants.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/core/requests.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// An email address is the same in any case. The subject of a `principal:` or of a Kubernetes account is not.
std::string normal_member(const std::string& member) {
  const auto type = member.substr(0, member.find(':'));
  const bool is_address = type == "user" || type == "group" || type == "serviceAccount" || type == "domain";
  return is_address && !member.contains('[') ? type + lower(member.substr(type.size())) : member;
}

json::object normal_condition(const json::value* condition) {
  json::object parts;
  for (const auto* name : {"title", "description", "expression"}) {
    if (auto text = text_in(condition, name); !text.empty()) parts[name] = text;
  }
  return parts;
}

std::string binding_id(const json::object& binding) {
  const auto condition = normal_condition(find(binding, "condition"));
  return text_at(binding, "role") + (condition.empty() ? "" : " if " + to_text(condition));
}

std::string grant_id(const json::object& binding, const std::string& member) {
  return binding_id(binding) + " to " + normal_member(member);
}

json::array listed(const Grants& grants) {
  json::array list;
  for (const auto& [id, grant] : grants) list.push_back(grant);
  return list;
}

Grants unlisted(const json::value* list) {
  Grants grants;
  for (const auto& grant : array_of(list)) {
    add_grant(grants, text_in(&grant, "role"), text_in(&grant, "member"), member(&grant, "condition"));
  }
  return grants;
}

std::uint64_t number_at(const json::object& object, std::string_view key) {
  const auto* value = find(object, key);
  return value ? value->to_number<std::uint64_t>() : 0;
}

std::unique_ptr<const Kind> container_kind(std::string_view kind, std::string_view name) {
  auto file = parse_kind_file(R"(
    group: "resourcemanager.cnrm.cloud.google.com" plural: "containers" versions: "v1beta1" code: "iam"
    api {
      host: "cloudresourcemanager.googleapis.com" base_path: "/v3/"
      iam {
        get { verb: "POST" path: "{name}:getIamPolicy" }
        get_body: '{"options":{"requestedPolicyVersion":3}}'
        set { verb: "POST" path: "{name}:setIamPolicy" envelope: "policy" }
      }
    })");
  file->set_kind(std::string(kind));
  file->mutable_api()->set_name(std::string(name));
  return Kind::compile(*file).value();
}

}  // namespace

void add_grant(Grants& grants, const std::string& role, const std::string& member, const json::value* condition) {
  json::object grant = {{"role", role}, {"member", member}};
  if (auto parts = normal_condition(condition); !parts.empty()) grant["condition"] = std::move(parts);
  const auto id = grant_id(grant, member);
  grants.try_emplace(id, std::move(grant));
}

Grants grants_in(const json::array& bindings) {
  Grants grants;
  for (const auto& binding : bindings) {
    for (const auto& who : array_of(member(&binding, "members"))) {
      add_grant(grants, text_in(&binding, "role"), text_of(&who), member(&binding, "condition"));
    }
  }
  return grants;
}

json::array bindings_of(const Grants& grants) { return array_of(find(edited({}, grants, {}), "bindings")); }

std::string audit_meaning(const json::array& configs) {
  std::set<std::string> lines;
  for (const auto& config : configs) {
    for (const auto& log : array_of(member(&config, "auditLogConfigs"))) {
      const auto line = text_in(&config, "service") + " " + text_in(&log, "logType");
      lines.insert(line);
      for (const auto& who : array_of(member(&log, "exemptedMembers")))
        lines.insert(line + " " + normal_member(text_of(&who)));
    }
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

json::array audit_configs_among(const json::array& configs, const Paths& services, bool is_among) {
  json::array chosen;
  for (const auto& config : configs) {
    if (services.contains(text_in(&config, "service")) == is_among) chosen.push_back(config);
  }
  return chosen;
}

json::object edited(json::object policy, const Grants& added, const Grants& removed) {
  json::array bindings;
  std::map<std::string, std::size_t> places;
  for (const auto& item : array_of(find(policy, "bindings"))) {
    auto binding = object_of(&item);
    json::array members;
    for (const auto& who : array_of(member(&item, "members"))) {
      if (!removed.contains(grant_id(binding, text_of(&who)))) members.push_back(who);
    }
    if (members.empty()) continue;
    places.try_emplace(binding_id(binding), bindings.size());
    binding["members"] = std::move(members);
    bindings.push_back(std::move(binding));
  }
  for (const auto& [id, grant] : added) {
    const auto [place, is_new] = places.try_emplace(binding_id(grant), bindings.size());
    if (is_new) {
      auto& binding = bindings.emplace_back(grant).get_object();
      binding.erase("member");
      binding["members"].emplace_array();
    }
    bindings[place->second].get_object()["members"].get_array().push_back(grant.at("member"));
  }
  policy["bindings"] = std::move(bindings);
  return policy;
}

pb::Change change_of(const json::object& grant, bool is_added, pb::Cause cause) {
  const auto title = text_at(grant, "condition.title");
  pb::Change change;
  change.set_path(
      fmt::format("bindings[role={}{}]", text_at(grant, "role"), title.empty() ? "" : ",condition=" + title));
  change.set_field("bindings");
  change.set_from(is_added ? "null" : to_text(grant.at("member")));
  change.set_to(is_added ? to_text(grant.at("member")) : "null");
  change.set_cause(cause);
  return change;
}

Wish Wish::of(const pb::Findings& findings) {
  const auto notes = parse_or_empty(findings.notes());
  Wish wish{.grants = unlisted(find(notes, "grants")),
            .held = unlisted(find(notes, "held")),
            .is_whole = is_true(find(notes, "whole")),
            .audit_service = text_at(notes, "auditService"),
            .holds_audit = is_true(find(notes, "holdsAudit")),
            .asked_seq = number_at(notes, "asked"),
            .since_seq = number_at(notes, "since")};
  if (const auto word = text_at(notes, "stance"); word == "enforces" || word == "observes") {
    wish.stance = word == "enforces" ? Stance::kEnforces : Stance::kObserves;
  }
  if (const auto* configs = find(notes, kAuditConfigs)) wish.audit_configs.emplace(array_of(configs));
  return wish;
}

std::string Wish::text() const {
  json::object notes = {{"stance", stance == Stance::kEnforces   ? "enforces"
                                   : stance == Stance::kObserves ? "observes"
                                                                 : "holds"},
                        {"whole", is_whole},
                        {"asked", asked_seq},
                        {"since", since_seq}};
  notes["grants"] = listed(grants);
  notes["held"] = listed(held);
  if (audit_configs) notes[kAuditConfigs] = *audit_configs;
  if (!audit_service.empty()) notes["auditService"] = audit_service;
  if (holds_audit) notes["holdsAudit"] = true;
  return to_text(notes);
}

bool is_unconfirmed(const pb::ObjectState& object, std::uint64_t upgrade_seq) {
  const auto& findings = object.findings();
  return findings.settled().manifest() == object.manifest() && findings.settled().upgrade_seq() != upgrade_seq &&
         findings.drift().empty() && !is_deleting(object);
}

Standing Standing::of(const json::object& notes) {
  return {number_at(notes, "served"),       number_at(notes, "upgrade"),          unlisted(find(notes, "missing")),
          unlisted(find(notes, "surplus")), is_true(find(notes, "auditDiffers")), object_of(find(notes, "rejected")),
          number_at(notes, "seen"),         object_of(find(notes, "unmetAudits"))};
}

void Standing::put_in(json::object& notes) const {
  notes["served"] = served_seq;
  notes["seen"] = seen_seq;
  notes["upgrade"] = upgrade_seq;
  notes["missing"] = listed(missing);
  notes["surplus"] = listed(surplus);
  notes["auditDiffers"] = audit_differs;
  notes["rejected"] = rejected;
  notes.erase("unmetAudits");
  if (!unmet_audits.empty()) notes["unmetAudits"] = unmet_audits;
}

const Kind* kind_with_policy(const Catalog& catalog, std::string_view name) {
  static const std::array kContainers = {container_kind("Project", "projects/{project}"),
                                         container_kind("Folder", "folders/{folder}"),
                                         container_kind("Organization", "organizations/{organization}")};
  for (const auto& container : kContainers) {
    if (container->name() == name) return container.get();
  }
  const auto* kind = catalog.find(name);
  return kind && kind->api().has_iam() ? kind : nullptr;
}

pb::Intent set_policy_intent(const Context& context, json::object policy, const json::object* live,
                             std::vector<Difference> differences, bool with_audit_configs) {
  // At any lower version the API would drop the conditions.
  policy["version"] = 3;
  auto method = context.kind.api().iam().set();
  method.set_synchronous(true);
  // Its etag makes a second try fail if the first has landed.
  method.set_repeatable(true);
  if (with_audit_configs) method.set_mask(pb::Method::IN_BODY);
  auto intent = intent_of(context, {.method = method,
                                    .body = std::move(policy),
                                    .mask = {"bindings", "etag", "auditConfigs"},
                                    .differences = std::move(differences),
                                    .live = live,
                                    .witnesses = {"etag"}});
  intent.clear_lock();
  return intent;
}

}  // namespace kedge

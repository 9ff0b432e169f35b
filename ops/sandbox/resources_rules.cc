// Resource Manager, Organization Policy and Service Usage.
#include "ops/sandbox/resources_rules.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <span>

#include "ops/sandbox/document.h"
#include "ops/sandbox/projects.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kProjectType = "cloudresourcemanager.googleapis.com/projects/{id}";
constexpr std::string_view kEnabledServiceType = "serviceusage.googleapis.com/projects/{project}/services/{id}";
constexpr std::string_view kAgentType = "serviceusage.googleapis.com/projects/{project}/serviceIdentities/{id}";
constexpr std::string_view kRegionalBindingType =
    "{location}-cloudresourcemanager.googleapis.com/locations/{location}/tagBindings/{id}";

// Its `name` is the display name.
void complete_project(const Subject& subject, json::object& project) {
  const bool is_sent = subject.request.action == Action::kCreate || subject.request.action == Action::kUpdate;
  copy_at(is_sent ? subject.request.siblings : subject.before, project, "name");
  project.emplace("createTime", format_time(Seconds::from_ms(subject.store.moment().now_ms)));
  project["projectId"] = parameter(subject.parameters, "id");
  project["projectNumber"] = Projects::number_of(parameter(subject.parameters, "id"));
}

Verdict check_project_parent(const Subject& subject, const json::object& project) {
  const std::string_view type = text_at(project, "parent.type");
  if (type.empty()) return subject.before.contains("parent") ? invalid("a parent cannot be cleared") : Verdict();
  return type == "folder" || type == "organization" ? Verdict() : invalid("a parent is a folder or an organization");
}

Answer get_billing_info(const Subject& subject) { return exists(subject) ? standard(subject, {}) : json::object(); }

Answer link_billing_account(const Subject& subject) {
  json::object info = subject.request.body;
  if (const Verdict verdict = decode_at(subject, "", info); !verdict) return std::unexpected(verdict.error());
  const std::string_view account = text_at(info, "billingAccountName");
  if (!account.empty() && !account.starts_with("billingAccounts/")) return invalid("that is no billing account's name");
  info["billingEnabled"] = !account.empty();
  return save(subject, std::move(info));
}

// By their types. The service comes first.
std::vector<std::pair<std::string_view, std::string>> what_compute_brings(std::string_view project) {
  std::vector<std::pair<std::string_view, std::string>> all = {
      {kEnabledServiceType, fmt::format("{}/services/compute.googleapis.com", project)},
      {kNetworkType, fmt::format("{}/global/networks/default", project)}};
  for (const std::string_view what : {"icmp", "internal", "rdp", "ssh"})
    all.emplace_back(kFirewallType, fmt::format("{}/global/firewalls/default-allow-{}", project, what));
  return all;
}

// Only in a project that the sandbox has made. Any other is taken to have one without its being stored.
void add_default_network(const Subject& subject, const json::object& /*service*/) {
  const std::string_view project = leading_segments(subject.name, 2);
  const auto all = what_compute_brings(project);
  if (exists(subject) || subject.name != all.front().second || !subject.store.table(kProjectType).find(project)) return;
  for (const auto& [type, name] : std::span(all).subspan(1)) {
    const Subject brought = other(subject, type, name);
    if (exists(brought)) return;
    amend(brought, type == kNetworkType ? json::object{{"autoCreateSubnetworks", true}} : json::object());
  }
}

// All else stays, so that a test sees what a caller has left behind.
void drop_default_network(const Subject& subject) {
  for (const auto& [type, name] : what_compute_brings(subject.name)) {
    if (const Subject brought = other(subject, type, name); exists(brought)) erase(brought);
  }
}

// No service depends on another here.
Answer disable_service(const Subject& subject) {
  const Verdict verdict = check_options(subject.request.body, {{"disableDependentServices", Option::Type::kFlag}});
  if (!verdict) return std::unexpected(verdict.error());
  if (subject.store.moment().writes != Moment::Writes::kDiscarded)
    (subject.store.tombstones[{subject.kind.type, subject.name}] = subject.before)["state"] = "DISABLED";
  erase(subject);
  return json::object();
}

Answer generate_service_agent(const Subject& subject) {
  return exists(subject) ? subject.before : standard(subject, subject.request.body);
}

void complete_service_agent(const Subject& subject, json::object& agent) {
  agent["email"] = fmt::format("service-{}@gcp-sa-{}.iam.gserviceaccount.com",
                               Projects::number_of(parameter(subject.parameters, "project")),
                               split(parameter(subject.parameters, "id"), '.').front());
}

Verdict read_policy_mask(Request& request) {
  const auto mask = request.query.find("updateMask");
  if (mask == request.query.end()) return {};
  for (const std::string_view path : split(mask->second, ',')) {
    if (!path.starts_with("policy.")) return invalid("each path of updateMask starts with \"policy.\"");
  }
  boost::replace_all(mask->second, "policy.", "");
  return {};
}

// What follows "tagBindings/" in its name.
std::string binding_suffix(const json::object& binding) {
  return fmt::format("{}/{}", boost::replace_all_copy(std::string(text_at(binding, "parent")), "/", "%2F"),
                     text_at(binding, "tagValue"));
}

Rules tag_binding_rules() {
  return {.make_id =
              [](const Subject& subject) { return std::to_string(stable_hash(binding_suffix(subject.request.body))); },
          .show = [](const Subject&, json::object& shown) { shown["name"] = "tagBindings/" + binding_suffix(shown); }};
}

}  // namespace

std::string with_tag_binding_id(std::string_view path) {
  constexpr std::string_view kCollection = "/v3/tagBindings/";
  if (!path.starts_with(kCollection)) return std::string(path);
  const auto suffix = percent_decode(path.substr(kCollection.size()));
  return fmt::format("{}{}", kCollection, stable_hash(suffix.value_or("")));
}

void locate_tag_binding(Call& call, std::string_view host) {
  if (call.kind == nullptr || call.kind->type != kRegionalBindingType || call.action == Action::kPoll) return;
  call.parameters["location"] = host.substr(0, host.rfind('-'));
  if (call.parameters.contains("id")) call.name = expand(call.kind->api.name(), call.parameters);
}

void show_service_agent(Store& store, const Call& call, json::object& operation) {
  if (call.kind->type != kAgentType || !operation.contains("response")) return;
  const json::object* agent = store.table(kAgentType).find(expand(call.kind->api.name(), call.parameters));
  if (agent != nullptr) copy_at(*agent, object_at(operation, "response"), "email");
}

Answer search_projects(Store& store, const Url& url) {
  const auto query = parse_query(url.query);
  if (!query) return std::unexpected(query.error());
  const std::string_view filter = parameter(*query, "query");
  if (!filter.starts_with("id:")) return json::object();
  const std::string_view id = filter.substr(filter.find(':') + 1);
  if (store.table(kProjectType).find(fmt::format("projects/{}", id)) == nullptr) return json::object();
  json::array projects;
  projects.push_back(json::object{{"name", "projects/" + Projects::number_of(id)}, {"projectId", id}});
  return json::object{{"projects", std::move(projects)}};
}

RuleBook resources_rules() {
  return {{kProjectType,
           {.siblings = {"name"},
            .complete = complete_project,
            .check_write = check_project_parent,
            .on_delete = drop_default_network}},
          {"cloudbilling.googleapis.com/projects/{id}/billingInfo",
           {.methods = {{"get", get_billing_info}, {"create", link_billing_account}}}},
          {kEnabledServiceType,
           {.on_write = add_default_network, .methods = {{"disable with dependents", disable_service}}}},
          {kAgentType, {.complete = complete_service_agent, .methods = {{"create", generate_service_agent}}}},
          {"cloudresourcemanager.googleapis.com/tagBindings/{id}", tag_binding_rules()},
          {"orgpolicy.googleapis.com/{root*}/policies/{id}", {.rewrite = read_policy_mask}},
          {kRegionalBindingType, tag_binding_rules()}};
}

}  // namespace kedge::sandbox

// Bigtable's instances, clusters, tables and app profiles.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "ops/sandbox/document.h"
#include "ops/sandbox/rules.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kBigtableInstances = "bigtableadmin.googleapis.com/projects/{project}/instances/{id}";
constexpr std::string_view kBigtableClusters =
    "bigtableadmin.googleapis.com/projects/{project}/instances/{instance}/clusters/{id}";
constexpr std::string_view kBigtableTables =
    "bigtableadmin.googleapis.com/projects/{project}/instances/{instance}/tables/{id}";
constexpr std::string_view kBigtableProfiles =
    "bigtableadmin.googleapis.com/projects/{project}/instances/{instance}/appProfiles/{id}";

constexpr std::string_view kAutoscaling = "clusterConfig.clusterAutoscalingConfig";
constexpr std::int64_t kSsdStorageTarget = 2560;
constexpr std::int64_t kHddStorageTarget = 8192;

using ById = std::map<std::string, json::object, std::less<>>;

// The resources of that type in the subject's instance.
ById in_instance(const Subject& subject, std::string_view type) {
  ById found;
  const std::string prefix = fmt::format("{}/", leading_segments(subject.name, 4));
  subject.store.table(type).scan(prefix, "", Table::View::kCurrent, [&](const std::string& name, const auto& resource) {
    found.emplace(name.substr(name.rfind('/') + 1), resource);
    return true;
  });
  return found;
}

json::object object_or_empty(const json::value* value) {
  return value != nullptr && value->is_object() ? value->get_object() : json::object();
}

bool is_set_at(const json::object& document, std::string_view path) {
  const json::value* value = value_at(document, path);
  return value != nullptr && *value == json::value(true);
}

Answer create_with_clusters(const Subject& subject) {
  const json::object clusters = object_or_empty(value_at(subject.request.siblings, "clusters"));
  if (clusters.empty()) return invalid("an instance needs at least one cluster");
  Answer instance = standard(subject, subject.request.body);
  if (!instance) return instance;
  for (const auto& [id, body] : clusters) {
    const std::string name = fmt::format("{}/clusters/{}", subject.name, std::string_view(id));
    if (id.empty() || id.contains('/')) return invalid("a cluster needs an id");
    Answer cluster = insert(other(subject, kBigtableClusters, name), object_or_empty(&body));
    if (cluster) continue;
    erase(other(subject, kBigtableInstances, subject.name));
    return cluster;
  }
  return instance;
}

void complete_bigtable_instance(const Subject& /*subject*/, json::object& after) { after.emplace("state", "READY"); }

Verdict check_bigtable_instance(const Subject& subject, const json::object& after) {
  if (text_at(subject.before, "type") == "PRODUCTION" && text_at(after, "type") == "DEVELOPMENT") {
    return failed_precondition("a production instance cannot become a development one");
  }
  return {};
}

Verdict check_no_table_is_protected(const Subject& subject) {
  for (const auto& [id, table] : in_instance(subject, kBigtableTables)) {
    if (is_set_at(table, "deletionProtection"))
      return failed_precondition(fmt::format("the table {} is protected", id));
  }
  return {};
}

std::int64_t least_storage_target(const json::object& cluster) {
  return text_at(cluster, "defaultStorageType") == "HDD" ? kHddStorageTarget : kSsdStorageTarget;
}

void complete_cluster(const Subject& subject, json::object& after) {
  after.emplace("state", "READY");
  std::int64_t nodes = std::max<std::int64_t>(integer_at(after, "serveNodes"), 1);
  if (value_at(after, kAutoscaling) != nullptr) {
    json::object& scaling = object_at(object_at(after, "clusterConfig"), "clusterAutoscalingConfig");
    object_at(scaling, "autoscalingTargets").emplace("storageUtilizationGibPerNode", least_storage_target(after));
    nodes = std::min(
        std::max(integer_at(subject.before, "serveNodes"), integer_at(scaling, "autoscalingLimits.minServeNodes")),
        integer_at(scaling, "autoscalingLimits.maxServeNodes"));
  }
  after["serveNodes"] = nodes;
}

Verdict check_autoscaling(const json::object& cluster) {
  const json::object scaling = object_or_empty(value_at(cluster, kAutoscaling));
  const auto least = integer_at(scaling, "autoscalingLimits.minServeNodes");
  if (least < 1 || least > integer_at(scaling, "autoscalingLimits.maxServeNodes")) {
    return invalid("minServeNodes must be from 1 to maxServeNodes");
  }
  const auto cpu = integer_at(scaling, "autoscalingTargets.cpuUtilizationPercent");
  if (cpu < 10 || cpu > 80) return invalid("cpuUtilizationPercent must be from 10 to 80");
  const auto storage = integer_at(scaling, "autoscalingTargets.storageUtilizationGibPerNode");
  const auto floor = least_storage_target(cluster);
  if (storage >= floor && storage <= 2 * floor) return {};
  return invalid(fmt::format("storageUtilizationGibPerNode must be from {} to {}", floor, 2 * floor));
}

Verdict check_bigtable_cluster(const Subject& subject, const json::object& after) {
  const std::string_view id = parameter(subject.parameters, "id");
  const json::object initial = object_or_empty(value_at(subject.request.siblings, fmt::format("clusters.{}", id)));
  const bool sends_count = integer_at(initial.empty() ? subject.request.body : initial, "serveNodes") > 0;
  if (value_at(after, kAutoscaling) != nullptr) {
    if (sends_count) return invalid("serveNodes and clusterAutoscalingConfig cannot both be set");
    if (Verdict verdict = check_autoscaling(after); !verdict) return verdict;
  } else if (exists(subject) && !(sends_count && subject.request.mask.contains("serveNodes"))) {
    return invalid("a cluster without autoscaling needs serveNodes");
  }
  if (!match("projects/{project}/locations/{zone}", text_at(after, "location"))) {
    return invalid("location must have the form projects/{project}/locations/{zone}");
  }
  for (const auto& [other_id, cluster] : in_instance(subject, kBigtableClusters)) {
    if (other_id == id) continue;
    if (!differ_at(cluster, after, "location")) {
      return failed_precondition(fmt::format("the cluster {} is already in that zone", other_id));
    }
    if (differ_at(cluster, after, "defaultStorageType")) {
      return invalid("all clusters of an instance must have the same storage type");
    }
  }
  return {};
}

Verdict check_cluster_can_go(const Subject& subject) {
  if (in_instance(subject, kBigtableClusters).size() == 1) {
    return failed_precondition("the last cluster of an instance cannot be deleted");
  }
  for (const auto& [id, profile] : in_instance(subject, kBigtableProfiles)) {
    if (text_at(profile, "singleClusterRouting.clusterId") == parameter(subject.parameters, "id")) {
      return failed_precondition(fmt::format("the app profile {} routes to this cluster", id));
    }
  }
  return {};
}

void mark_cluster_busy(const Subject& subject, json::object& meanwhile) {
  meanwhile["state"] = subject.request.action == Action::kCreate ? "CREATING" : "RESIZING";
}

// To give a cluster the state STATE_NOT_KNOWN by hand takes its zone out of every listing in the project.
Answer list_reachable_clusters(const Subject& subject) {
  const bool is_partial = std::exchange(subject.store.moment().partial, false);
  Answer page = standard(subject, {});
  std::set<std::string, std::less<>> failed;
  if (is_partial && page && page->contains("clusters")) {
    failed.emplace(text_at(page->at("clusters").at(0).get_object(), "location"));
  }
  const auto note = [&](const std::string& /*name*/, const json::object& cluster) {
    if (text_at(cluster, "state") == "STATE_NOT_KNOWN") failed.emplace(text_at(cluster, "location"));
    return true;
  };
  const std::string project = fmt::format("{}/", leading_segments(subject.name, 2));
  subject.store.table(kBigtableClusters).scan(project, "", Table::View::kCurrent, note);
  if (!page || failed.empty()) return page;
  json::array reached;
  if (const json::value* clusters = page->if_contains("clusters")) {
    for (const json::value& cluster : clusters->get_array()) {
      if (!failed.contains(text_at(cluster.get_object(), "location"))) reached.push_back(cluster);
    }
  }
  (*page)["clusters"] = std::move(reached);
  (*page)["failedLocations"] = json::array(failed.begin(), failed.end());
  return page;
}

Verdict check_bigtable_table(const Subject& subject, const json::object& /*after*/) {
  if (!subject.request.mask.contains("columnFamilies")) return {};
  return std::unexpected(Error{501, "UNIMPLEMENTED", "column families change only by modifyColumnFamilies"});
}

Verdict check_table_can_go(const Subject& subject) {
  return is_set_at(subject.before, "deletionProtection") ? failed_precondition("the table is protected") : Verdict();
}

// A table's state in a cluster follows from the cluster's, unless it was set by hand.
void show_replication(const Subject& subject, json::object& shown) {
  if (subject.request.action == Action::kOther && subject.request.verb.empty()) return;
  const json::object by_hand = object_or_empty(value_at(shown, "clusterStates"));
  shown.erase("clusterStates");
  const std::string_view view = parameter(subject.request.query, "view");
  if (view != "REPLICATION_VIEW" && view != "FULL") return;
  for (const auto& [id, cluster] : in_instance(subject, kBigtableClusters)) {
    const json::value usual = {
        {"replicationState", text_at(cluster, "state") == "CREATING" ? "INITIALIZING" : "READY"}};
    object_at(shown, "clusterStates")[id] = by_hand.contains(id) ? by_hand.at(id) : usual;
  }
}

Verdict modify_family(const Subject& subject, const json::object& change, json::object& families) {
  const std::string_view id = text_at(change, "id");
  const bool creates = change.contains("create");
  if (id.empty() || change.size() != 2 || !(creates || change.contains("update") || is_set_at(change, "drop"))) {
    return invalid("a modification has an id, and one of create, update and drop");
  }
  const std::string name = fmt::format("{}/columnFamilies/{}", subject.name, id);
  if (creates && families.contains(id)) return already_exists(fmt::format("{} already exists", name));
  if (!creates && !families.contains(id)) return not_found(name);
  if (change.contains("drop")) {
    families.erase(id);
    return check_table_can_go(subject);
  }
  const json::object given = object_or_empty(value_at(change, creates ? "create" : "update"));
  json::object& family = object_at(families, id);
  if (creates) family = given;
  if (const json::object rule = object_or_empty(value_at(given, "gcRule")); !rule.empty()) {
    family["gcRule"] = rule;
  } else if (family.erase("gcRule") > 0 && !creates && in_instance(subject, kBigtableClusters).size() > 1 &&
             !is_set_at(subject.request.body, "ignoreWarnings")) {
    return failed_precondition(
        "the GC rule of a replicated table cannot be removed: its clusters could come to differ");
  }
  return {};
}

Answer modify_families(const Subject& subject) {
  const json::value* changes = value_at(subject.request.body, "modifications");
  if (changes == nullptr || !changes->is_array() || changes->get_array().empty()) {
    return invalid("modifications is required");
  }
  json::object after = subject.before;
  for (const json::value& change : changes->get_array()) {
    const Verdict verdict = modify_family(subject, object_or_empty(&change), object_at(after, "columnFamilies"));
    if (!verdict) return std::unexpected(verdict.error());
  }
  return save(subject, std::move(after));
}

void complete_app_profile(const Subject& /*subject*/, json::object& after) {
  if (after.contains("dataBoostIsolationReadOnly")) return;
  object_at(after, "standardIsolation").emplace("priority", "PRIORITY_HIGH");
}

// In a protobuf oneof, to set one member clears the other, whether or not the mask names it.
Verdict mask_rivals(Request& request) {
  const auto pair = [&](std::string_view one, std::string_view rival) {
    const auto mask = request.query.find("updateMask");
    if (mask == request.query.end() || !request.body.contains(one)) return;
    if (mask->second.contains(one) && !mask->second.contains(rival)) mask->second.append(",").append(rival);
  };
  pair("singleClusterRouting", "multiClusterRoutingUseAny");
  pair("multiClusterRoutingUseAny", "singleClusterRouting");
  pair("standardIsolation", "dataBoostIsolationReadOnly");
  pair("dataBoostIsolationReadOnly", "standardIsolation");
  return {};
}

Verdict check_app_profile(const Subject& subject, const json::object& after) {
  const bool routes_to_any = after.contains("multiClusterRoutingUseAny");
  if (!routes_to_any && !after.contains("singleClusterRouting")) return invalid("a routing policy is required");
  const std::string_view cluster = text_at(after, "singleClusterRouting.clusterId");
  if (!routes_to_any && !in_instance(subject, kBigtableClusters).contains(cluster)) {
    return failed_precondition(fmt::format("the instance has no cluster \"{}\"", cluster));
  }
  if (routes_to_any && is_set_at(subject.before, "singleClusterRouting.allowTransactionalWrites") &&
      parameter(subject.request.query, "ignoreWarnings") != "true") {
    return failed_precondition("transactional writes through this profile would fail; set ignoreWarnings to go on");
  }
  return {};
}

Verdict check_profile_can_go(const Subject& subject) {
  if (parameter(subject.parameters, "id") == "default") return invalid("the default app profile cannot be deleted");
  if (parameter(subject.request.query, "ignoreWarnings") == "true") return {};
  return failed_precondition("clients that use this profile would fail; set ignoreWarnings to go on");
}

}  // namespace

RuleBook bigtable_rules() {
  const std::string instances(kBigtableInstances);
  return {
      {kBigtableInstances,
       {.siblings = {"clusters"},
        .complete = complete_bigtable_instance,
        .check_write = check_bigtable_instance,
        .check_delete = check_no_table_is_protected,
        .methods = {{"create", create_with_clusters}}}},
      {kBigtableClusters,
       {.complete = complete_cluster,
        .check_write = check_bigtable_cluster,
        .check_delete = check_cluster_can_go,
        .while_running = mark_cluster_busy,
        .methods = {{"list", list_reachable_clusters}}}},
      {kBigtableTables,
       {.parent = instances,
        .query = {"view"},
        .siblings = {"initialSplits"},
        .check_write = check_bigtable_table,
        .check_delete = check_table_can_go,
        .show = show_replication,
        .methods = {{"modify", modify_families}}}},
      {kBigtableProfiles,
       {.parent = instances,
        .rewrite = mask_rivals,
        .complete = complete_app_profile,
        .check_write = check_app_profile,
        .check_delete = check_profile_can_go}},
  };
}

}  // namespace kedge::sandbox

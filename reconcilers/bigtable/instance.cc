#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "reconcilers/bigtable/families.h"
#include "reconcilers/core/ownership.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::bigtable {
namespace {

constexpr std::size_t kLongestDisplayName = 30;
constexpr std::uint32_t kPromptRetries = 8;
constexpr std::int64_t kSparingRetryMs = 1'800'000;
constexpr std::string_view kAutoscaling = "clusterConfig.clusterAutoscalingConfig";

// A cluster's fields in the view, and in the API.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kClusterFields = {{
    {"storageType", "defaultStorageType"},
    {"kmsKeyName", "encryptionConfig.kmsKeyName"},
    {"numNodes", "serveNodes"},
    {"autoscalingConfig.minNodes", "clusterConfig.clusterAutoscalingConfig.autoscalingLimits.minServeNodes"},
    {"autoscalingConfig.maxNodes", "clusterConfig.clusterAutoscalingConfig.autoscalingLimits.maxServeNodes"},
    {"autoscalingConfig.cpuTarget", "clusterConfig.clusterAutoscalingConfig.autoscalingTargets.cpuUtilizationPercent"},
    {"autoscalingConfig.storageTarget",
     "clusterConfig.clusterAutoscalingConfig.autoscalingTargets.storageUtilizationGibPerNode"},
}};

std::string cluster_id(const json::value& cluster) { return text_in(&cluster, "clusterId"); }
std::string cluster_path(const std::string& id) { return item_path("spec.cluster", "clusterId", id); }

const json::value* cluster_in(const json::array& clusters, const std::string& id) {
  const auto* found = std::ranges::find(clusters, id, cluster_id);
  return found == clusters.end() ? nullptr : found;
}

std::int64_t count_at(const json::value* object, std::string_view key) {
  const auto* value = member(object, key);
  return value && value->is_int64() ? value->get_int64() : 0;
}

json::object cluster_view(const json::object& cluster) {
  json::object view = {{"clusterId", last_segment(text_at(cluster, "name"))},
                       {"zone", last_segment(text_at(cluster, "location"))},
                       {"state", text_at(cluster, "state")}};
  for (const auto& [ours, theirs] : kClusterFields) {
    if (const auto* value = find(cluster, theirs)) put(view, ours, *value);
  }
  if (const auto* nodes = find(cluster, "serveNodes")) view["currentNodes"] = *nodes;
  // The autoscaler's count is no setting, so it can neither drift nor be sent back.
  if (view.contains("autoscalingConfig")) view.erase("numNodes");
  return view;
}

json::object cluster_body(const Context& context, const json::object& view) {
  json::object body = {
      {"location", fmt::format("projects/{}/locations/{}", context.identity.project(), text_at(view, "zone"))}};
  for (const auto& [ours, theirs] : kClusterFields) {
    if (const auto* value = find(view, ours)) put(body, theirs, *value);
  }
  if (view.contains("autoscalingConfig")) body.erase("serveNodes");
  return body;
}

std::string_view failure_reason(const Context& context) {
  return is_deleting(context.object.state) ? reason::kDeleteFailed : reason::kUpdateFailed;
}

// At the usual pace of retries, one write that the API keeps refusing would use up the project's 500 for the day.
Writes sparing_quota(const Context& context, Writes writes) {
  const auto& last = context.last;
  const auto& before = context.last_intent();
  const bool is_stuck = writes && !writes->empty() && writes->front().digest() == before.digest() &&
                        last.result == Outcome::Result::kFailed && last.fault.is_lasting(before.failures()) &&
                        before.failures() >= kPromptRetries && context.asked_seq < last.seq;
  const auto is_late = [&](const auto& reading) { return reading.time_ms() - last.time_ms >= kSparingRetryMs; };
  if (!is_stuck || std::ranges::any_of(context.object.state.readings(), is_late)) return writes;
  return std::unexpected(
      Obstacle{failure_reason(context),
               fmt::format("{}; to spare the daily quota, it is now tried at resyncs, or after `kedge resume`",
                           last.fault.message)});
}

// Adds the zones of these clusters and of the manifest's to the notes. A cluster that the manifest has dropped is
// missing from a partial listing, and only they say where it was.
std::set<std::string> note_zones(Context& context, const json::array& clusters) {
  std::set<std::string> zones;
  for (const auto& zone : array_of(find(context.notes, "zones"))) zones.insert(text_of(&zone));
  for (const auto* list : {&clusters, &array_of(find(context.object.manifest, "spec.cluster"))}) {
    for (const auto& cluster : *list) zones.insert(text_in(&cluster, "zone"));
  }
  context.notes["zones"] = json::array(zones.begin(), zones.end());
  return zones;
}

// The first location that the listing could not reach and in which the instance has a cluster, or is to have one.
std::string our_failed_location(const std::set<std::string>& zones, const json::object& listing) {
  for (const auto& failed : array_of(find(listing, "failedLocations"))) {
    auto location = last_segment(text_of(&failed));
    const auto lies_in = [&](const std::string& zone) { return zone == location || zone.starts_with(location + "-"); };
    if (std::ranges::any_of(zones, lies_in)) return location;
  }
  return {};
}

bool is_losing_a_cluster(const Context& context, const json::array& clusters) {
  const auto& state = context.object.state;
  const auto& named = array_of(find(context.desired, "spec.cluster"));
  const auto ownership = ownership_of(state, state.findings(), context.policy);
  return !named.empty() && std::ranges::any_of(clusters, [&](const json::value& cluster) {
    return !cluster_in(named, cluster_id(cluster)) && ownership.owned.contains(cluster_path(cluster_id(cluster)));
  });
}

// A new cluster is READY long before the tables have been copied to it. Only the tables can tell.
void note_copies(json::object& cluster, const json::array& tables) {
  const auto state = text_at(cluster, "state");
  bool holds_all = state == "READY" || state == "RESIZING";
  for (const auto& table : tables) {
    const auto* there = member(member(&table, "clusterStates"), text_at(cluster, "clusterId"));
    const auto replication = text_in(there, "replicationState");
    holds_all &= replication.starts_with("READY");
    if (replication == "INITIALIZING") cluster["isCopying"] = true;
  }
  cluster["holdsAll"] = holds_all;
}

std::optional<Obstacle> awaited_copy(const json::value& leaving, const json::array& live, const json::array& staying) {
  // The API does not say what becomes of a create that is still running when its cluster is deleted.
  if (text_in(&leaving, "state") == "CREATING") {
    return Obstacle{reason::kUpdating,
                    fmt::format("Waiting for the cluster {} to be created before it is removed", cluster_id(leaving)),
                    false};
  }
  bool has_copy = false;
  for (const auto& cluster : live) {
    if (!cluster_in(staying, cluster_id(cluster))) continue;
    has_copy |= is_true(member(&cluster, "holdsAll"));
    if (text_in(&cluster, "state") == "CREATING" || is_true(member(&cluster, "isCopying"))) {
      return Obstacle{reason::kUpdating,
                      fmt::format("Waiting for the cluster {} to get its copy of the tables before another is removed",
                                  cluster_id(cluster)),
                      false};
    }
  }
  if (has_copy) return std::nullopt;
  return Obstacle{reason::kUpdating, "No cluster is removed until one that stays is serving every table", false};
}

// The calls that take the clusters from what they are to what the diff has made of them.
class ClusterWrites {
 public:
  ClusterWrites(const Context& context, const json::object& live, const Diff& diff)
      : context_(context), api_(context.kind.api().parts(0)), live_(live), diff_(diff) {}

  // New clusters come first and removals last, so that neither data nor capacity is lacking in between.
  Writes after(Intents intents) const {
    const auto& before = array_of(find(live_, "cluster"));
    const auto& wanted = array_of(find(diff_.resource, "cluster"));
    for (const auto& cluster : wanted) {
      if (!cluster_in(before, cluster_id(cluster))) intents.push_back(add(cluster));
    }
    for (const auto& cluster : wanted) {
      const auto* old = cluster_in(before, cluster_id(cluster));
      if (old && !request(api_.update(0), cluster).differences.empty()) intents.push_back(scale(*old, cluster));
    }
    for (const auto& cluster : before) {
      if (cluster_in(wanted, cluster_id(cluster))) continue;
      if (auto obstacle = intents.empty() ? awaited_copy(cluster, before, wanted) : std::nullopt)
        return std::unexpected(std::move(*obstacle));
      intents.push_back(intent_of(context_, request(api_.delete_(), cluster)));
    }
    return intents;
  }

 private:
  Request request(const pb::Method& method, const json::value& cluster) const {
    const auto id = cluster_id(cluster);
    const auto collection = context_.identity.name + "/clusters";
    Request request{.method = method,
                    .parameters = {{"collection", collection}, {"name", collection + "/" + id}, {"id", id}},
                    .live = &live_,
                    .witnesses = {"cluster"}};
    std::ranges::copy_if(diff_.differences, std::back_inserter(request.differences),
                         [&](const Difference& one) { return covers(cluster_path(id), one.change.path()); });
    return request;
  }

  pb::Intent add(const json::value& cluster) const {
    auto call = request(api_.create(), cluster);
    call.body = cluster_body(context_, object_of(&cluster));
    return intent_of(context_, call);
  }

  pb::Intent scale(const json::value& old, const json::value& cluster) const {
    auto call = request(api_.update(0), cluster);
    const auto whole = cluster_body(context_, object_of(&cluster));
    if (const auto* config = find(whole, "clusterConfig")) {
      call.body = json::object{{"clusterConfig", *config}};
      call.mask = {std::string(kAutoscaling)};
    } else {
      // Autoscaling only ends with a count, and the one that it has reached disturbs nothing.
      const auto named = count_at(&cluster, "numNodes");
      call.body = json::object{{"serveNodes", named > 0 ? named : count_at(&old, "currentNodes")}};
      call.mask = {"serveNodes"};
      if (member(&old, "autoscalingConfig")) call.mask.emplace_back(kAutoscaling);
    }
    return intent_of(context_, call);
  }

  const Context& context_;
  const pb::Api& api_;
  const json::object& live_;
  const Diff& diff_;
};

void check_cluster(const json::value& cluster, Problems& problems) {
  static const std::string kIdLetters = "abcdefghijklmnopqrstuvwxyz0123456789-";
  const auto id = cluster_id(cluster);
  const auto path = cluster_path(id);
  if (id.size() < 6 || id.size() > 30 || id.find_first_not_of(kIdLetters) != std::string::npos)
    problems.error(path + ".clusterId", "takes 6 to 30 lower-case letters, digits or dashes");
  if (!is_segment(text_in(&cluster, "zone"))) problems.error(path + ".zone", "takes a zone, such as us-east1-b");
  if (count_at(&cluster, "numNodes") < 0) problems.error(path + ".numNodes", "cannot be negative");
  const auto* scaling = member(&cluster, "autoscalingConfig");
  if (!scaling) return;
  if (count_at(&cluster, "numNodes") > 0)
    problems.warn(path + ".numNodes", "has no effect while the cluster has an autoscalingConfig");
  if (count_at(scaling, "minNodes") < 1 || count_at(scaling, "minNodes") > count_at(scaling, "maxNodes"))
    problems.error(path + ".autoscalingConfig.minNodes", "must be from 1 to maxNodes");
}

// Settles which of a node count and autoscaling the cluster is to have.
void choose_scaling(json::object& cluster, const json::value* live, Ownership& ownership) {
  const auto path = cluster_path(text_at(cluster, "clusterId"));
  const auto ignores = [&](std::string_view field) {
    return std::ranges::any_of(ownership.ignored,
                               [&](const std::string& ignored) { return covers(child_path(path, field), ignored); });
  };
  const bool is_autoscaled = member(live, "autoscalingConfig") != nullptr;
  const auto* nodes = find(cluster, "numNodes");
  if (cluster.contains("autoscalingConfig") || (is_autoscaled && ignores("autoscalingConfig")) ||
      (nodes && *nodes == 0)) {
    cluster.erase("numNodes");
  } else if (nodes && is_autoscaled && !ignores("numNodes")) {
    make_way(ownership, child_path(path, "autoscalingConfig"));
  }
}

class Instances : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto* clusters = find(manifest, "spec.cluster");
    if (clusters && array_of(clusters).empty()) problems.error("spec.cluster", "an instance has at least one cluster");
    for (const auto& cluster : array_of(clusters)) check_cluster(cluster, problems);
    if (is_true(find(manifest, "spec.deletionProtection"))) {
      problems.warn("spec.deletionProtection",
                    "protects nothing; a BigtableTable with deletionProtection: PROTECTED also guards its instance");
    }
  }

  void look(Context& context, const Search& search, Look& look) const override {
    note_zones(context, {});
    Family::look(context, search, look);
    if (!look.is_present()) return;
    const auto url = api_url(context.kind, "{name}", look.sighting.identity.parameters);
    const auto listing = look.fetch_all("clusters", url + "/clusters");
    if (look.is_absent()) look.unknown("the instance was found, but not its clusters");
    if (!listing) return;
    json::array clusters;
    for (const auto& cluster : array_of(find(*listing, "clusters")))
      clusters.push_back(cluster_view(object_of(&cluster)));
    std::ranges::sort(clusters, {}, cluster_id);
    if (const auto failed = our_failed_location(note_zones(context, clusters), *listing); !failed.empty()) {
      return look.wait({failure_reason(context),
                        fmt::format("Its clusters are unknown, since their listing could not reach {}", quote(failed)),
                        false});
    }
    // An instance has a cluster from its first moment to its last, so this listing is from before or after.
    if (clusters.empty()) return look.wait({reason::kUpdating, "Waiting for its clusters to be listed", false});
    context.notes.erase("zones");
    note_zones(context, clusters);

    if (is_losing_a_cluster(context, clusters)) {
      const auto tables = look.fetch_all("tables", url + "/tables?view=REPLICATION_VIEW");
      if (look.is_absent()) look.unknown("the instance was found, but not its tables");
      if (!tables) return;
      for (auto& cluster : clusters) note_copies(cluster.get_object(), array_of(find(*tables, "tables")));
    }
    const auto is_new = [](const json::value& cluster) { return cluster.at("state") == "CREATING"; };
    if (std::ranges::any_of(clusters, is_new)) look.sighting.resource["state"] = "CREATING";
    look.sighting.resource["cluster"] = std::move(clusters);
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    auto& spec = spec_in(desired);
    // An instance cannot do without any of these.
    for (const auto* field : {"displayName", "instanceType", "cluster"}) {
      if (!spec.contains(field)) let_go(ownership, child_path("spec", field));
    }
    // Google turns development instances into production ones, and there is no way back.
    if (live && text_at(spec, "instanceType") == "DEVELOPMENT") {
      spec.erase("instanceType");
      let_go(ownership, "spec.instanceType");
    }
    if (array_of(find(spec, "cluster")).empty()) return;
    const auto& before = array_of(live ? find(*live, "cluster") : nullptr);
    for (auto& cluster : spec["cluster"].get_array())
      choose_scaling(cluster.as_object(), cluster_in(before, cluster_id(cluster)), ownership);
  }

  void judge(const Context& /*context*/, const json::object* live, Diff& diff) const override {
    if (!live) return;
    const auto& before = array_of(find(*live, "cluster"));
    const auto& wanted = array_of(find(diff.resource, "cluster"));
    const bool one_stays = std::ranges::any_of(
        before, [&](const json::value& cluster) { return cluster_in(wanted, cluster_id(cluster)); });
    for (const auto& cluster : before) {
      const auto path = cluster_path(cluster_id(cluster));
      for (auto& difference : diff.differences) {
        auto& change = difference.change;
        if (change.path() == path) {
          change.set_from(to_text(writable_part(difference.field->api->fields(), object_of(&cluster))));
          if (!one_stays) change.set_harm(pb::Risk::DESTROYS_DATA);
        } else if (change.path() == path + ".numNodes") {
          const auto nodes = count_at(&cluster, "currentNodes");
          change.set_from(std::to_string(nodes));
          if (parse_integer(change.to()) <= nodes) change.set_harm(pb::Risk::NO_HARM);
        }
      }
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    json::object clusters;
    for (const auto& cluster : array_of(find(diff.resource, "cluster")))
      clusters[cluster_id(cluster)] = cluster_body(context, object_of(&cluster));
    if (clusters.empty()) {
      return std::unexpected(Obstacle{
          reason::kUpdateFailed, "the instance does not exist, and a new one needs a cluster", true, "spec.cluster"});
    }
    auto request = create_request(context, diff);
    request.body->emplace("displayName", context.identity.parameters.at("id").substr(0, kLongestDisplayName));
    auto intent = intent_of(context, request);
    add_to_body(intent, "clusters", std::move(clusters));
    return sparing_quota(context, Intents{std::move(intent)});
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto own = diff;
    std::erase_if(own.differences, [](const Difference& one) { return covers("spec.cluster", one.change.path()); });
    auto intents = Family::update(context, live, own);
    return intents ? sparing_quota(context, ClusterWrites(context, live, diff).after(std::move(*intents))) : intents;
  }

  Writes remove(Context& context, const json::object& live) const override {
    return sparing_quota(context, Family::remove(context, live));
  }
};

}  // namespace

const Family& instance_family() {
  static const Instances kFamily;
  return kFamily;
}

}  // namespace kedge::bigtable

#include "tests/simulation/simulator/story/probes.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/simulation/simulator/story/demands.h"

namespace kedge::simulator {
namespace {

using Stored = std::pair<std::string, const json::object*>;

std::vector<Stored> stored_under(const Cast& cast, const Kind& kind, std::string_view prefix) {
  const auto start = fmt::format("{}/{}", kind.api().host(), prefix);
  std::vector<Stored> found;
  for (auto it = cast.resources.lower_bound(start); it != cast.resources.end() && it->first.starts_with(start); ++it)
    found.emplace_back(it->first.substr(kind.api().host().size() + 1), &it->second);
  return found;
}

void copy_to(json::object& to, std::string_view key, const json::object& from, std::string_view dotted) {
  if (const auto* value = find(from, dotted)) to[key] = json::value(*value);
}

json::value declared_view(const pb::View& view, const json::value& value) {
  json::array items;
  switch (view.how()) {
    case pb::View::FIRST:
      return array_of(&value).empty() ? json::value() : value.at(0);
    case pb::View::LISTED:
      items.push_back(value);
      return items;
    case pb::View::ENTRIES:
      for (const auto& pair : object_of(&value))
        items.emplace_back(pair.value().is_object() ? pair.value() : json::value(json::object{{"value", pair.value()}}))
            .as_object()[view.field().key()] = pair.key();
      return items;
    case pb::View::TRANSLATED:
      for (const auto& word : view.words()) {
        if (parse_json(word.api()) == value) return *parse_json(word.view());
      }
      return {};
    default:
      return value;
  }
}

void probe_clusters(const Cast& cast, const Thing& thing, json::object& view) {
  json::array clusters;
  for (const auto& [name, stored] : stored_under(cast, *thing.kind, thing.name() + "/clusters/")) {
    json::object cluster = {{"clusterId", short_name(name)}, {"zone", short_name(text_at(*stored, "location"))}};
    if (const auto* scaling = find(*stored, "clusterConfig.clusterAutoscalingConfig")) {
      auto& config = cluster["autoscalingConfig"].emplace_object();
      copy_to(config, "minNodes", scaling->as_object(), "autoscalingLimits.minServeNodes");
      copy_to(config, "maxNodes", scaling->as_object(), "autoscalingLimits.maxServeNodes");
      copy_to(config, "cpuTarget", scaling->as_object(), "autoscalingTargets.cpuUtilizationPercent");
      copy_to(config, "storageTarget", scaling->as_object(), "autoscalingTargets.storageUtilizationGibPerNode");
    } else {
      copy_to(cluster, "numNodes", *stored, "serveNodes");
    }
    clusters.emplace_back(std::move(cluster));
  }
  view["cluster"] = std::move(clusters);
}

bool has_default_route(const Cast& cast, const Thing& network) {
  const auto routes =
      stored_under(cast, *network.kind, fmt::format("projects/{}/global/routes/default-route-", kStoryProject));
  return std::ranges::any_of(
      routes, [&](const Stored& route) { return short_name(text_at(*route.second, "network")) == network.id; });
}

void probe(const Cast& cast, const Thing& thing, json::object& view) {
  const auto& code = thing.kind->file().code();
  if (code == "bigtable-instance") probe_clusters(cast, thing, view);
  if (code == "bigtable-table") copy_to(view, "changeStreamRetention", view, "changeStreamConfig.retentionPeriod");
  if (code == "bigtable-app-profile") view["routesToAny"] = view.contains("multiClusterRoutingUseAny");
  if (code == "network") view["deleteDefaultRoutesOnCreate"] = !has_default_route(cast, thing);
  if (code == "subnetwork" && !is_true(find(view, "logConfig.enable"))) view.erase("logConfig");
  if (code == "sql-instance" || code == "sql-crossplane")
    view["hasRoot"] = cast.resource(*thing.kind, thing.name() + "/hosts/%/users/root") != nullptr;
}

// A GC policy is the rule of one family of a table.
std::optional<json::object> view_of_rule(const Cast& cast, const Thing& thing) {
  const auto* table = cast.resource(*thing.kind, thing.name().substr(0, thing.name().find("/columnFamilies/")));
  const auto* rule = table ? member(member(find(*table, "columnFamilies"), thing.id), "gcRule") : nullptr;
  if (!rule) return std::nullopt;
  json::object limit;
  copy_to(limit, "number", rule->as_object(), "maxNumVersions");
  json::object view;
  view["maxVersion"].emplace_array().emplace_back(std::move(limit));
  return view;
}

// A NAT, a peer or an interface is an item in one of its router's lists. It is not stored apart, so stories do not
// change it by hand: with no fingerprint, nothing can protect such a change between a read and a write.
std::optional<json::object> router_member(const Cast& cast, const Thing& thing) {
  const auto collection = thing.name().substr(0, thing.name().rfind('/'));
  const auto* router = cast.resource(*thing.kind, collection.substr(0, collection.rfind('/')));
  for (const auto& item : array_of(router ? find(*router, short_name(collection)) : nullptr)) {
    if (text_of(member(&item, "name")) == thing.id) return item.as_object();
  }
  return std::nullopt;
}

void add_declared_views(const Kind& kind, json::object& view) {
  const auto stored = view;
  for (const auto& declared : kind.file().views()) {
    const auto* value = declared.in_place() ? nullptr : find(stored, declared.of());
    if (auto shown = value ? declared_view(declared, *value) : json::value(); !shown.is_null())
      view[declared.field().name()] = std::move(shown);
  }
}

void demand_plainly(Demands& demands, const std::string& key, json::value value) {
  demands[key] = {.place = {{key}}, .value = std::move(value), .stays = true};
}

}  // namespace

std::vector<std::string> stored_names(const Cast& cast, const Thing& thing) {
  std::vector<std::string> names;
  // It is stored under the number of its project.
  if (thing.kind->api().host() == "servicenetworking.googleapis.com") {
    for (const auto& stored : stored_under(cast, *thing.kind, "")) {
      if (stored.first.ends_with(thing.name().substr(thing.name().find("/global/")))) names.push_back(stored.first);
    }
    return names;
  }
  if (!thing.kind->api().server_id()) {
    std::ranges::copy_if(thing.wishes.names, std::back_inserter(names),
                         [&](const std::string& name) { return cast.resource(*thing.kind, name) != nullptr; });
    return names;
  }
  // One whose id the server picks is known by what cannot change in it.
  for (const auto& stored : stored_under(cast, *thing.kind, thing.name().substr(0, thing.name().rfind('/') + 1))) {
    const auto fits = [&](const auto& pair) {
      const auto& field = *pair.second.field;
      return !(field.immutable || thing.variant->of(field).is_fixed) || is_met(pair.second, *stored.second);
    };
    if (std::ranges::all_of(thing.wishes.demands, fits)) names.push_back(stored.first);
  }
  return names;
}

std::optional<json::object> view_of(const Cast& cast, const Thing& thing) {
  if (thing.kind->file().code() == "bigtable-gc-policy") return view_of_rule(cast, thing);
  if (thing.kind->file().code() == "router-member") {
    auto item = router_member(cast, thing);
    if (item) add_declared_views(*thing.kind, *item);
    return item;
  }
  const auto names = stored_names(cast, thing);
  if (names.empty()) return std::nullopt;
  const auto& stored = *cast.resource(*thing.kind, names.front());
  if (text_at(stored, "state") == "DESTROYED") return std::nullopt;
  auto view = stored;
  add_declared_views(*thing.kind, view);
  view["storedAs"] = names.front();
  probe(cast, thing, view);
  return view;
}

void adjust_demands(const Thing& thing, Demands& demands) {
  const auto& manifest = thing.wishes.manifest;
  if (thing.kind->api().has_move()) demand_plainly(demands, "storedAs", json::string(thing.name()));
  if (thing.variant->name == "mysql" && !thing.is_adopted)
    demand_plainly(demands, "hasRoot", thing.kind->is_crossplane() || find(manifest, "spec.rootPassword") != nullptr);
  if (thing.is_adopted) demands.erase("deleteDefaultRoutesOnCreate");
  for (const auto& cluster : array_of(find(manifest, "spec.cluster"))) {
    if (member(&cluster, "autoscalingConfig"))
      demands.erase(item_path("cluster", "clusterId", text_of(member(&cluster, "clusterId"))) + ".numNodes");
  }
}

bool loss_takes_consent(const Thing& thing, const Demand& item) {
  if (item.field->spec->risk().harm() == pb::Risk::DESTROYS_DATA) return true;
  if (thing.kind->file().code() != "bigtable-instance" || !thing.view) return false;
  return std::ranges::none_of(array_of(find(*thing.view, "cluster")), [&](const json::value& cluster) {
    const auto place = item_path("cluster", "clusterId", text_of(member(&cluster, "clusterId"))) + ".clusterId";
    return thing.wishes.demands.contains(place) || !thing.wishes.given.contains(place);
  });
}

}  // namespace kedge::simulator

#include "reconcilers/sql/instance.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "reconcilers/core/doubt.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/text.h"
#include "reconcilers/sql/settings.h"

namespace kedge {
namespace {

// A MySQL instance that is made without a password lets root in from anywhere with none.
constexpr std::string_view kRemoveRoot = "remove the default root user";
// Where `look` puts the host of that user, while the obligation lasts and the users can be read.
constexpr std::string_view kRootHosts = "openRootHosts";
// In the notes: when a listing first lacked that user.
constexpr std::string_view kRootlessSince = "rootlessSince";

// The kind file's update calls.
constexpr int kPut = 0;
constexpr int kPatch = 1;

bool is_about(const Difference& difference, std::string_view field) { return difference.api_field == field; }

std::int64_t disk_gb(const json::object& instance) {
  return parse_integer(text_at(instance, "settings.dataDiskSizeGb")).value_or(0);
}

// A replica's disk follows its primary's.
bool disk_grows_by_itself(const json::object& instance) {
  const auto* resizes = find(instance, "settings.storageAutoResize");
  return !resizes || is_true(resizes) || !text_at(instance, "masterInstanceName").empty();
}

// Another engine or an older version takes a new instance.
bool is_out_of_reach(const std::string& from, const std::string& to) {
  static const RE2 kVersion(R"(([A-Z]+)_(\d+)(?:_(\d+))?(?:_(\d+))?.*)");
  const auto parts = [](const std::string& version) {
    std::string engine;
    std::string minor;
    std::string patch;
    int major = 0;
    RE2::FullMatch(version, kVersion, &engine, &major, &minor, &patch);
    return std::pair(engine, std::tuple(major, parse_integer(minor).value_or(0), parse_integer(patch).value_or(0)));
  };
  const auto [old_engine, old_number] = parts(from);
  const auto [new_engine, new_number] = parts(to);
  return !old_engine.empty() && !new_engine.empty() && (old_engine != new_engine || new_number < old_number);
}

// The operation that makes or deletes a replica holds its primary.
void lock_primary(pb::Intent& intent, const Context& context, const json::object& instance) {
  const auto primary = text_at(instance, "masterInstanceName");
  if (primary.empty()) return;
  const auto colon = primary.rfind(':');
  auto parameters = context.identity.parameters;
  parameters["id"] = primary.substr(colon + 1);
  if (colon != std::string::npos) parameters["project"] = primary.substr(0, colon);
  intent.set_lock(intent_of(context, {.method = context.kind.api().delete_(), .parameters = parameters}).lock());
}

pb::Intent root_removal(const Context& context, const std::string& host, const json::object* live) {
  Difference removal;
  removal.change.set_path("users[name=root]");
  removal.change.set_field("users");
  removal.change.set_from(to_text(json::value("root@" + host)));
  removal.change.set_to("null");
  Request request{.method = call_labelled(context.kind, "delete-user"),
                  .query = {{"name", "root"}, {"host", host}},
                  .differences = {removal},
                  .live = live};
  if (live) request.witnesses.emplace_back(kRootHosts);
  return intent_of(context, request);
}

// A clone starts with the settings of its source, and an update brings it to the manifest's.
Writes clone_of(const Context& context, const Diff& diff) {
  auto body = object_of(find(diff.resource, "cloneContext"));
  const auto source = Identity::parse(context.kind, text_at(body, "source"));
  if (!source || source->project() != context.identity.project()) {
    return std::unexpected(Obstacle{reason::kUpdateFailed, "kedge clones an instance only within its project", true,
                                    "spec.cloneSource.sqlInstanceRef"});
  }
  body.erase("source");
  body["destinationInstanceName"] = context.identity.parameters.at("id");
  for (const auto& [from, to] : {std::pair("settings.locationPreference.zone", "preferredZone"),
                                 std::pair("settings.locationPreference.secondaryZone", "preferredSecondaryZone"),
                                 std::pair("settings.ipConfiguration.allocatedIpRange", "allocatedIpRange")}) {
    if (const auto value = text_at(diff.resource, from); !value.empty()) body[to] = value;
  }
  Request request{.method = call_labelled(context.kind, "clone"),
                  .purpose = pb::Intent::CREATE,
                  .parameters = source->parameters,
                  .body = std::move(body)};
  for (const auto& difference : diff.differences) {
    if (difference.change.path().starts_with("spec.cloneSource")) request.differences.push_back(difference);
  }
  return Intents{intent_of(context, request)};
}

// The writes of one update. The API takes some fields only in a PATCH of their own.
class InstanceUpdate {
 public:
  InstanceUpdate(const Context& context, const json::object& live, const Diff& diff, json::object wanted)
      : context_(context), live_(live), wanted_(std::move(wanted)), left_(diff.differences) {}

  Intents writes() && {
    // The other changes may need it running, so it is started first and stopped last.
    const bool stops = is_stopped_instance(wanted_);
    if (!stops) patch({"settings.activationPolicy"});
    const auto stop = take("settings.activationPolicy");
    patch({"databaseVersion"});
    // An instance that shows no edition may still need one for its new tier.
    const auto* edition = find(context_.desired, "spec.settings.edition");
    const bool is_implied = edition && !find(live_, "settings.edition") && differs("settings.tier");
    if (is_implied) put(wanted_, "settings.edition", *edition);
    if (is_implied || differs("settings.edition")) patch({"settings.edition", "settings.tier"});
    patch({"maintenanceVersion"});
    if (!left_.empty()) replace();
    left_ = stop;
    patch({"settings.activationPolicy"});
    return std::move(intents_);
  }

 private:
  bool differs(std::string_view field) const {
    return std::ranges::any_of(left_, [&](const auto& difference) { return is_about(difference, field); });
  }

  std::vector<Difference> take(std::string_view field) {
    const auto rest =
        std::ranges::stable_partition(left_, [&](const auto& difference) { return !is_about(difference, field); });
    std::vector<Difference> taken(rest.begin(), rest.end());
    left_.erase(rest.begin(), rest.end());
    return taken;
  }

  void patch(std::initializer_list<std::string_view> fields) {
    Request request{.method = context_.kind.api().update(kPatch), .live = &live_};
    json::object body;
    for (const auto field : fields) {
      for (auto& difference : take(field)) {
        request.differences.push_back(std::move(difference));
      }
      if (const auto* value = find(wanted_, field)) put(body, field, *value);
      request.witnesses.emplace_back(field);
    }
    if (request.differences.empty()) return;
    request.body = std::move(body);
    intents_.push_back(intent_of(context_, request));
  }

  void replace() {
    auto body = wanted_;
    if (is_stopped_instance(wanted_)) copy_at(live_, body, "settings.activationPolicy");
    // The one would contradict a new zone, and only a create may carry the other.
    body.erase("gceZone");
    erase(body, "replicaConfiguration.mysqlReplicaConfiguration");
    // Midnight reads the same as no hour, but a window needs one.
    if (find(body, "settings.maintenanceWindow.day") && !find(body, "settings.maintenanceWindow.hour")) {
      put(body, "settings.maintenanceWindow.hour", 0);
    }
    intents_.push_back(intent_of(context_, {.method = context_.kind.api().update(kPut),
                                            .body = std::move(body),
                                            .differences = left_,
                                            .live = &live_,
                                            .witnesses = {"settings", "replicationCluster", "failoverReplica"}}));
  }

  const Context& context_;
  const json::object& live_;
  json::object wanted_;
  std::vector<Difference> left_;
  Intents intents_;
};

}  // namespace

std::string instance_address(const json::object& instance, std::string_view type) {
  for (const auto& address : array_of(find(instance, "ipAddresses"))) {
    if (text_in(&address, "type") == type) return text_in(&address, "ipAddress");
  }
  return {};
}

void SqlInstance::check(const json::object& manifest, Problems& problems) const {
  check_sql_settings(manifest, problems);
  if (!find(manifest, "spec.cloneSource")) return;
  for (const auto* field : {"spec.masterInstanceRef", "spec.replicaConfiguration"}) {
    if (find(manifest, field)) problems.error(field, "a clone cannot be a replica; remove this or spec.cloneSource");
  }
  if (find(manifest, "spec.rootPassword")) {
    problems.warn("spec.rootPassword", "is not sent: a clone has the passwords of its source");
  }
}

void SqlInstance::look(Context& context, const Search& search, Look& look) const {
  Family::look(context, search, look);
  auto& sighting = look.sighting;
  if (!look.is_present() || !context.obligations.contains(kRemoveRoot) || is_deleting(context.object.state) ||
      text_at(sighting.resource, "state") != "RUNNABLE" || is_stopped_instance(sighting.resource)) {
    return;
  }
  const auto& list = call_labelled(context.kind, "list-users");
  const auto users = look.fetch_all("users", api_url(context.kind, list.path(), sighting.identity.parameters));
  if (!users) {
    // Only a read of the instance may say that it is gone.
    if (look.is_absent()) look.unknown("its users cannot be listed");
    return;
  }
  json::array hosts;
  for (const auto& user : array_of(find(*users, "items"))) {
    const auto host = text_in(&user, "host");
    if (text_in(&user, "name") == "root" && (host.empty() || host == "%")) hosts.emplace_back(host);
  }
  // The listing can lag behind the instance, so a root that kedge has not removed must stay away for a while.
  if (hosts.empty() && context.last_intent().label() != "delete-user") {
    const auto since_ms = context.notes.emplace(kRootlessSince, sighting.began_ms).first->value().as_int64();
    if (sighting.began_ms < since_ms + stale_read_ms(context.kind)) return;
  }
  context.notes.erase(kRootlessSince);
  sighting.resource[kRootHosts] = std::move(hosts);
}

void SqlInstance::to_api(const Context& context, json::object& resource) const {
  Family::to_api(context, resource);
  resource.erase(kRootHosts);
  for (const auto* field : {"masterInstanceName", "replicationCluster.failoverDrReplicaName"}) {
    if (const auto other = Identity::parse(context.kind, text_at(resource, field))) {
      put(resource, field, json::string(other->project() + ":" + other->parameters.at("id")));
    }
  }
}

void SqlInstance::prepare(const Context& context, const json::object* live, json::object& desired,
                          Ownership& ownership) const {
  keep_unnamed_settings(context, live, desired, ownership);
}

void SqlInstance::judge(const Context& context, const json::object* live, Diff& diff) const {
  complete_settings(context, live, diff);
  if (!live) return;
  const auto let_be = [&](std::string_view field) {
    std::erase_if(diff.differences, [&](const auto& difference) { return is_about(difference, field); });
    copy_at(*live, diff.resource, field);
  };
  if (disk_gb(diff.resource) < disk_gb(*live) && disk_grows_by_itself(*live)) let_be("settings.dataDiskSizeGb");
  // MYSQL_8_0 stands for any of its minor versions.
  const auto version = text_at(*live, "databaseVersion");
  const auto new_version = text_at(diff.resource, "databaseVersion");
  if (version.starts_with("MYSQL_") && version.starts_with(new_version + "_")) let_be("databaseVersion");
  const auto installed = text_at(*live, "databaseInstalledVersion");
  const auto& running = installed.starts_with(version + "_") ? installed : version;

  const auto& findings = context.object.state.findings();
  for (auto& difference : diff.differences) {
    auto& change = difference.change;
    // Only the manifest of an instance that is being adopted can be behind a failover or Google's maintenance unawares.
    if (findings.create_sent() || findings.managed()) difference.needs_consent = false;
    if (is_about(difference, "databaseVersion") && is_out_of_reach(running, new_version)) {
      difference.refusal =
          fmt::format("cannot go from {} to {}: only an upgrade is made in place", running, new_version);
    }
    // Which flags restart the server depends on its engine and version, so each is taken to.
    if (change.field().contains(".databaseFlags") ||
        (is_about(difference, "settings.activationPolicy") && is_stopped_instance(diff.resource))) {
      change.set_harm(pb::Risk::DOWNTIME);
    }
    if (change.field().ends_with(".backupConfiguration.enabled") && change.to() == "false") {
      change.set_harm(pb::Risk::SHORTENS_RETENTION);
    }
  }
}

Writes SqlInstance::create(Context& context, const Diff& diff) const {
  const auto version = text_at(diff.resource, "databaseVersion");
  const bool is_clone = diff.resource.contains("cloneContext");
  const bool opens_root = (version.empty() || version.starts_with("MYSQL_")) && !is_clone &&
                          text_at(diff.resource, "rootPassword").empty() &&
                          text_at(diff.resource, "masterInstanceName").empty() &&
                          !diff.resource.contains("onPremisesConfiguration");
  if (is_clone) return clone_of(context, diff);

  auto request = create_request(context, diff);
  // Users can only be removed while it runs, so it is stopped afterwards.
  if (opens_root && is_stopped_instance(*request.body)) put(*request.body, "settings.activationPolicy", "ALWAYS");
  Intents intents = {intent_of(context, request)};
  lock_primary(intents.front(), context, *request.body);
  if (opens_root) {
    intents.front().add_obliges(std::string(kRemoveRoot));
    intents.push_back(root_removal(context, "%", nullptr));
  }

  // What follows is shown in the plan, and worked out anew once the instance can be read.
  Diff rest{.resource = diff.resource};
  for (const auto& difference : diff.differences) {
    const bool stops_later =
        opens_root && is_about(difference, "settings.activationPolicy") && is_stopped_instance(diff.resource);
    if (stops_later || is_about(difference, "maintenanceVersion")) rest.differences.push_back(difference);
  }
  for (auto& intent : InstanceUpdate(context, *request.body, rest, rest.resource).writes()) {
    intents.push_back(std::move(intent));
  }
  return intents;
}

Writes SqlInstance::update(Context& context, const json::object& live, const Diff& diff) const {
  if (text_at(live, "state") == "PENDING_CREATE") {
    return std::unexpected(Obstacle{reason::kUpdating, "Waiting for the instance to be made", false});
  }
  return InstanceUpdate(context, live, diff, in_api_form(context, diff.resource)).writes();
}

Writes SqlInstance::remove(Context& context, const json::object& live) const {
  if (is_true(find(live, "settings.deletionProtectionEnabled"))) {
    return std::unexpected(Obstacle{reason::kDeleteFailed,
                                    "The instance has deletion protection. Turn settings.deletionProtectionEnabled "
                                    "off to delete it, or keep it with `kedge delete --abandon`"});
  }
  if (const auto& replicas = array_of(find(live, "replicaNames")); !replicas.empty()) {
    return std::unexpected(Obstacle{
        reason::kDeleting, "Waiting for its replica " + text_of(&replicas.front()) + " to be deleted first", false});
  }
  auto intent = delete_intent(context);
  lock_primary(intent, context, live);
  return Intents{std::move(intent)};
}

Intents SqlInstance::oblige(Context& context, const json::object& live, const Diff* /*diff*/) const {
  const auto* hosts = find(live, kRootHosts);
  if (hosts && array_of(hosts).empty()) context.obligations.erase(std::string(kRemoveRoot));
  Intents intents;
  for (const auto& host : array_of(hosts)) intents.push_back(root_removal(context, text_of(&host), &live));
  return intents;
}

void SqlInstance::status(const Context& /*context*/, const json::object& live, json::object& fields) const {
  const auto& addresses = array_of(find(live, "ipAddresses"));
  if (!addresses.empty()) fields["firstIpAddress"] = text_in(&addresses.front(), "ipAddress");
  for (const auto& [field, type] :
       {std::pair("publicIpAddress", "PRIMARY"), std::pair("privateIpAddress", "PRIVATE")}) {
    if (const auto address = instance_address(live, type); !address.empty()) fields[field] = address;
  }
}

}  // namespace kedge

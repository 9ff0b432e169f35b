// Cloud SQL: instances, their replicas and clones, and the databases and users inside them.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/rules.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kSqlInstances = "sqladmin.googleapis.com/projects/{project}/instances/{id}";
constexpr std::string_view kSqlDatabases =
    "sqladmin.googleapis.com/projects/{project}/instances/{instance}/databases/{id}";
constexpr std::string_view kSqlUsers =
    "sqladmin.googleapis.com/projects/{project}/instances/{instance}/hosts/{host}/users/{id}";
constexpr std::string_view kSqlLinks = "https://sqladmin.googleapis.com/sql/v1beta4/";

bool sql_flag(const json::object& resource, std::string_view path) {
  const json::value* value = value_at(resource, path);
  return value != nullptr && *value == json::value(true);
}

bool runs_engine(const json::object& instance, std::string_view engine) {
  return text_at(instance, "databaseVersion").starts_with(engine);
}

// What a write leaves out of the server's own choices stays as it was.
void keep_or_pick(const Subject& subject, json::object& after, std::string_view path, json::value picked) {
  if (value_at(after, path) == nullptr) copy_at(subject.before, after, path);
  if (value_at(after, path) == nullptr) place_at(after, path) = std::move(picked);
}

// From "project:instance", or from an instance of the subject's own project.
std::string sql_instance_name(const Subject& subject, std::string_view spelt) {
  const auto colon = spelt.rfind(':');
  return fmt::format(
      "projects/{}/instances/{}",
      colon == std::string_view::npos ? parameter(subject.parameters, "project") : spelt.substr(0, colon),
      spelt.substr(colon + 1));
}

Subject primary_of(const Subject& subject, const json::object& replica) {
  return other(subject, kSqlInstances, sql_instance_name(subject, text_at(replica, "masterInstanceName")));
}

std::vector<std::string> replicas_of(const Subject& subject) {
  return subject.store.table(kSqlInstances)
      .holders(link_key("masterInstanceName", fmt::format("{}:{}", parameter(subject.parameters, "project"),
                                                          parameter(subject.parameters, "id"))));
}

void complete_sql_settings(const Subject& subject, json::object& after) {
  const bool is_plus = text_at(after, "settings.edition") == "ENTERPRISE_PLUS";
  const auto pick = [&](std::string_view path, json::value picked) {
    keep_or_pick(subject, after, fmt::format("settings.{}", path), std::move(picked));
  };
  pick("kind", "sql#settings");
  // An instance that was put here by hand can stand for one of those that never show an edition.
  if (!exists(subject)) pick("edition", "ENTERPRISE");
  pick("dataDiskSizeGb", "10");
  pick("dataDiskType", "PD_SSD");
  pick("pricingPlan", "PER_USE");
  pick("locationPreference.zone", json::string(fmt::format("{}-a", text_at(after, "region"))));
  pick("backupConfiguration.startTime", "12:00");
  pick("backupConfiguration.transactionLogRetentionDays", is_plus ? 14 : 7);
  pick("backupConfiguration.backupRetentionSettings.retainedBackups", is_plus ? 15 : 7);
  pick("backupConfiguration.backupRetentionSettings.retentionUnit", "COUNT");

  json::object& network = object_at(object_at(after, "settings"), "ipConfiguration");
  const auto* strictest = runs_engine(after, "SQLSERVER") ? "ENCRYPTED_ONLY" : "TRUSTED_CLIENT_CERTIFICATE_REQUIRED";
  network.emplace("sslMode", sql_flag(network, "requireSsl") ? strictest : "ALLOW_UNENCRYPTED_AND_ENCRYPTED");
  if (text_at(network, "sslMode") == strictest) network["requireSsl"] = true;
  if (json::value* entries = network.if_contains("authorizedNetworks"); entries != nullptr && entries->is_array()) {
    for (json::value& entry : entries->get_array()) {
      if (entry.is_object()) entry.get_object()["kind"] = "sql#aclEntry";
    }
  }
  const std::string link(text_at(network, "privateNetwork"));
  if (const auto at = link.find("projects/"); at != std::string::npos) network["privateNetwork"] = link.substr(at);
}

void complete_sql_instance(const Subject& subject, json::object& after) {
  const std::string_view project = parameter(subject.parameters, "project");
  const std::string_view id = parameter(subject.parameters, "id");
  const std::string primary(text_at(after, "masterInstanceName"));
  if (!primary.empty() && !primary.contains(':')) after["masterInstanceName"] = fmt::format("{}:{}", project, primary);
  const auto inherited = primary.empty() ? "" : text_at(primary_of(subject, after).before, "databaseVersion");
  keep_or_pick(subject, after, "databaseVersion", json::string(inherited.empty() ? "MYSQL_8_0" : inherited));
  keep_or_pick(subject, after, "region", "us-central1");
  keep_or_pick(subject, after, "state", "RUNNABLE");
  keep_or_pick(subject, after, "instanceType",
               after.contains("onPremisesConfiguration") ? "ON_PREMISES_INSTANCE"
               : primary.empty()                         ? "CLOUD_SQL_INSTANCE"
                                                         : "READ_REPLICA_INSTANCE");
  complete_sql_settings(subject, after);

  const std::string version(text_at(after, "databaseVersion"));
  if (!after.contains("maintenanceVersion") || differ_at(subject.before, after, "databaseVersion")) {
    after["maintenanceVersion"] = version + ".R20250101.00_01";
  }
  after["kind"] = "sql#instance";
  after["project"] = project;
  after["backendType"] = "SECOND_GEN";
  after["selfLink"] = fmt::format("{}{}", kSqlLinks, subject.name);
  after["gceZone"] = json::value(json::string(text_at(after, "settings.locationPreference.zone")));
  after["connectionName"] = json::value(json::string(fmt::format("{}:{}:{}", project, text_at(after, "region"), id)));
  const std::uint64_t hash = stable_hash(subject.name);
  after["serviceAccountEmailAddress"] = fmt::format("p{}@gcp-sa-cloud-sql.iam.gserviceaccount.com", hash % 1'000'000);
  after["serverCaCert"] =
      json::object{{"cert", "(a certificate)"}, {"commonName", "Cloud SQL Server CA"}, {"instance", id}};

  json::array addresses;
  const auto add = [&](std::string_view type, std::string_view range) {
    addresses.push_back(json::object{{"type", type}, {"ipAddress", fmt::format("{}.{}", range, 1 + hash % 254)}});
  };
  if (sql_flag(after, "settings.ipConfiguration.ipv4Enabled")) add("PRIMARY", "203.0.113");
  if (value_at(after, "settings.ipConfiguration.privateNetwork") != nullptr) add("PRIVATE", "10.20.0");
  after["ipAddresses"] = std::move(addresses);
}

Verdict check_new_replica(const Subject& subject, const json::object& after) {
  const Subject primary = primary_of(subject, after);
  if (!exists(primary)) {
    return std::unexpected(Error{403, "", "The client is not authorized to make this request.", "notAuthorized"});
  }
  if (text_at(primary.before, "state") != "RUNNABLE") {
    return std::unexpected(
        Error{409, "", fmt::format("another operation is in progress on {}", primary.name), "operationInProgress"});
  }
  if (runs_engine(after, "MYSQL") && !primary.before.contains("onPremisesConfiguration") &&
      !sql_flag(primary.before, "settings.backupConfiguration.binaryLogEnabled")) {
    return invalid("a MySQL primary needs its binary log to have replicas");
  }
  return {};
}

Verdict check_sql_instance(const Subject& subject, const json::object& after) {
  if (text_at(after, "settings.tier").empty()) return invalid("settings.tier is required");
  if (sql_flag(after, "settings.ipConfiguration.requireSsl") &&
      text_at(after, "settings.ipConfiguration.sslMode") == "ALLOW_UNENCRYPTED_AND_ENCRYPTED") {
    return invalid("requireSsl contradicts sslMode");
  }
  if (!exists(subject)) {
    if (after.contains("masterInstanceName")) return check_new_replica(subject, after);
    const bool lacks_password = runs_engine(after, "SQLSERVER") && !after.contains("rootPassword");
    return lacks_password ? Verdict(invalid("SQL Server needs a rootPassword")) : Verdict();
  }
  for (const auto* path : {"databaseVersion", "maintenanceVersion", "settings.edition"}) {
    if (subject.request.verb == "PUT" && differ_at(subject.before, after, path)) {
      return invalid(fmt::format("{} is only changed by a PATCH", path));
    }
  }
  const auto* network = "settings.ipConfiguration.privateNetwork";
  if (value_at(subject.before, network) != nullptr && value_at(after, network) == nullptr) {
    return invalid("a private network cannot be removed");
  }
  return {};
}

void add_first_user(const Subject& subject, const json::object& after) {
  if (exists(subject) || !serves(subject, kSqlUsers)) return;
  const auto* user = runs_engine(after, "MYSQL")      ? "%/users/root"
                     : runs_engine(after, "POSTGRES") ? "_/users/postgres"
                                                      : "_/users/sqlserver";
  amend(other(subject, kSqlUsers, fmt::format("{}/hosts/{}", subject.name, user)), {});
}

Verdict check_sql_delete(const Subject& subject) {
  if (sql_flag(subject.before, "settings.deletionProtectionEnabled")) return invalid("the instance is protected");
  return replicas_of(subject).empty() ? Verdict() : Verdict(invalid("the instance has replicas; delete them first"));
}

void show_replicas(const Subject& subject, json::object& shown) {
  json::array names;
  for (const std::string& name : replicas_of(subject)) {
    const std::string id = name.substr(name.rfind('/') + 1);
    names.emplace_back(id);
    if (sql_flag(*subject.store.table(kSqlInstances).find(name), "replicaConfiguration.failoverTarget")) {
      shown["failoverReplica"] = json::object{{"name", id}, {"available", true}};
    }
  }
  if (!names.empty()) shown["replicaNames"] = std::move(names);
}

void show_pending(const Subject& subject, json::object& meanwhile) {
  if (subject.request.action == Action::kCreate) meanwhile["state"] = "PENDING_CREATE";
}

Answer clone_sql_instance(const Subject& source) {
  const std::string_view id = text_at(source.request.body, "cloneContext.destinationInstanceName");
  if (id.empty() || id.contains('/')) return invalid("cloneContext.destinationInstanceName is required");
  const Subject clone = other(source, kSqlInstances, sql_instance_name(source, id));
  if (exists(clone)) return already_exists(fmt::format("{} already exists", clone.name));

  json::object copy;
  for (const auto* field : {"region", "databaseVersion", "diskEncryptionConfiguration", "settings"}) {
    copy_at(source.before, copy, field);
  }
  erase_at(copy, "settings.settingsVersion");
  if (const auto zone = text_at(source.request.body, "cloneContext.preferredZone"); !zone.empty()) {
    place_at(copy, "settings.locationPreference.zone") = zone;
  }
  for (const std::string_view type : {kSqlDatabases, kSqlUsers}) {
    if (!serves(source, type)) continue;
    for (const std::string& name : source.store.table(type).names(source.name + "/")) {
      json::object inside = *source.store.table(type).find(name);
      for (const auto* field : {"instance", "selfLink"}) inside.erase(field);
      amend(other(source, type, clone.name + name.substr(source.name.size())), std::move(inside));
    }
  }
  return amend(clone, std::move(copy));
}

const json::object& instance_around(const Subject& subject) {
  return other(subject, kSqlInstances, sql_instance_name(subject, parameter(subject.parameters, "instance"))).before;
}

// Databases and users are kept by the engine, so nothing can be said of them while it is down.
Answer if_instance_runs(const Subject& subject) {
  const json::object& instance = instance_around(subject);
  if (text_at(instance, "state") != "RUNNABLE" || text_at(instance, "settings.activationPolicy") == "NEVER") {
    return invalid("Invalid request since instance is not running.");
  }
  return standard(subject, subject.request.body);
}

void complete_sql_member(const Subject& subject, json::object& after, std::string_view kind) {
  after["kind"] = kind;
  after["project"] = parameter(subject.parameters, "project");
  after["instance"] = parameter(subject.parameters, "instance");
}

void complete_sql_database(const Subject& subject, json::object& after) {
  complete_sql_member(subject, after, "sql#database");
  after["selfLink"] = fmt::format("{}{}", kSqlLinks, subject.name);
  const bool is_mysql = runs_engine(instance_around(subject), "MYSQL");
  after.emplace("charset", is_mysql ? "utf8mb4" : "UTF8");
  const std::string collation = is_mysql ? fmt::format("{}_general_ci", text_at(after, "charset")) : "en_US.UTF8";
  after.emplace("collation", collation);
}

void complete_sql_user(const Subject& subject, json::object& after) {
  complete_sql_member(subject, after, "sql#user");
  // No read shows it, and a write that leaves it out does not remove it.
  if (!after.contains("password")) copy_at(subject.before, after, "password");
  if (runs_engine(instance_around(subject), "SQLSERVER")) {
    place_at(after, "sqlserverUserDetails.serverRoles") = json::array{"CustomerDbRootRole"};
  }
}

Rules sql_member_rules(void (*complete)(const Subject&, json::object&)) {
  Rules rules{.parent = std::string(kSqlInstances), .complete = complete};
  for (const auto* method : {"get", "list", "create", "update", "delete"}) rules.methods[method] = if_instance_runs;
  return rules;
}

}  // namespace

RuleBook sql_rules() {
  return {{kSqlInstances,
           {.links = {"masterInstanceName"},
            .complete = complete_sql_instance,
            .check_write = check_sql_instance,
            .on_write = add_first_user,
            .check_delete = check_sql_delete,
            .show = show_replicas,
            .while_running = show_pending,
            .methods = {{"clone", clone_sql_instance}}}},
          {kSqlDatabases, sql_member_rules(complete_sql_database)},
          {kSqlUsers, sql_member_rules(complete_sql_user)}};
}

}  // namespace kedge::sandbox

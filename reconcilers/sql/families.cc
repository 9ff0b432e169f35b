// What stands on the code of an instance: its databases, its users, and Crossplane's dialect of it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "reconcilers/core/requests.h"
#include "reconcilers/schema/text.h"
#include "reconcilers/sql/instance.h"
#include "reconcilers/sql/settings.h"

namespace kedge {
namespace {

// In place of a resource that cannot be read, and that its instance is about to take with it.
constexpr std::string_view kGoesWithInstance = "goesWithInstance";
// In the notes, while the protection of its instance holds a deletion back. It outlasts the instance's object, since
// whoever abandons that, or applies it again, means to keep what is in the instance.
constexpr std::string_view kHeldByInstance = "heldByInstance";

// The objects, of either dialect, that stand for the instance.
std::vector<pb::ObjectState> instance_objects(const Context& context, const std::string& name) {
  std::vector<pb::ObjectState> objects;
  for (const auto& key : referred_to_by(context.world.state, context.object.state)) {
    const auto other = context.world.state.object(key);
    if (other && other->findings().name() == name) objects.push_back(*other);
  }
  return objects;
}

std::string instance_name(const Identity& identity) {
  return expand("projects/{project}/instances/{instance}", identity.parameters);
}

class SqlMember : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    ask_instance_why(context, search, look);
    if (!is_deleting(context.object.state)) {
      context.notes.erase(kHeldByInstance);
    } else if (look.is_present()) {
      heed_protection(context, look);
    }
  }

  Writes remove(Context& context, const json::object& live) const override {
    if (context.notes.contains(kHeldByInstance)) {
      return std::unexpected(Obstacle{
          reason::kDeleteFailed,
          fmt::format("It was deleted along with the instance {}, which has deletion protection. Turn that off to "
                      "delete both, or keep this with `kedge delete --abandon`",
                      context.identity.parameters.at("instance"))});
    }
    return live.contains(kGoesWithInstance) ? Intents() : Family::remove(context, live);
  }

 private:
  // What is in an instance goes before it, so the instance's own refusal would come too late.
  static void heed_protection(Context& context, Look& look) {
    const auto name = instance_name(look.sighting.identity);
    if (!context.notes.contains(kHeldByInstance) &&
        std::ranges::none_of(instance_objects(context, name), is_deleting)) {
      return;
    }
    const auto instance = look.fetch({"protection", api_url(context.kind, "{name}", {{"name", name}})});
    if (!instance) return;
    if (is_true(find(*instance, "settings.deletionProtectionEnabled"))) {
      context.notes[kHeldByInstance] = true;
    } else {
      context.notes.erase(kHeldByInstance);
    }
  }

  // The API refuses to look inside an instance that is missing or does not run, in words that tell neither from a
  // wrong request or a lack of permission. The instance itself does tell.
  static void ask_instance_why(const Context& context, const Search& search, Look& look) {
    const auto refused = look.sighting;
    const auto sort = refused.fault.sort;
    if (refused.result != Sighting::Result::kUnknown ||
        (sort != Fault::Sort::kInvalid && sort != Fault::Sort::kDenied)) {
      return;
    }
    const auto& place = search.places.front();
    const auto name = instance_name(place);
    const auto instance = look.fetch({"instance", api_url(context.kind, "{name}", {{"name", name}})});
    if (!instance && look.sighting.result != Sighting::Result::kUnknown) return;
    look.sighting.result = refused.result;
    look.sighting.fault = refused.fault;
    look.sighting.failures = refused.failures;
    if (!instance) return;

    const auto state =
        is_stopped_instance(*instance) ? "stopped (activationPolicy: NEVER)" : text_at(*instance, "state");
    if (state == "RUNNABLE") return;
    if (is_deleting(context.object.state) && std::ranges::any_of(instance_objects(context, name), is_deleting)) {
      // The instance waits for us, so to wait for it would be for ever.
      return look.found(place, {{kGoesWithInstance, true}});
    }
    look.wait({reason::kDependencyNotReady,
               fmt::format("waiting for the instance {}, which is {}", place.parameters.at("instance"), state), false});
  }
};

class SqlDatabase : public SqlMember {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    // Other enums may gain values. One that is not known here would delete what it was meant to keep.
    const auto policy = text_at(manifest, "spec.deletionPolicy");
    if (!policy.empty() && policy != "DELETE" && policy != "ABANDON" && !problems.has_error()) {
      problems.error("spec.deletionPolicy", "can only be DELETE or ABANDON");
    }
  }

  bool abandons(const Object& object) const override {
    return text_at(object.manifest, "spec.deletionPolicy") == "ABANDON";
  }
};

bool lacks_password(const json::object& manifest) {
  const auto type = text_at(manifest, "spec.type");
  return (type.empty() || type == "BUILT_IN") && !find(manifest, "spec.password");
}

class SqlUser : public SqlMember {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (find(manifest, "spec.password") && text_at(manifest, "spec.type").starts_with("CLOUD_IAM_")) {
      problems.error("spec.password", "a user that signs in through IAM has none");
    }
    if (const auto* value = find(manifest, "spec.password.value"); value && *value == "") {
      problems.error("spec.password.value", "is empty, which would let anyone sign in as this user");
    }
    if (find(manifest, "spec.passwordPolicy.status")) {
      problems.warn("spec.passwordPolicy.status", "has no effect: it is what Cloud SQL reports");
    }
    // A manifest does not tell the engine, and a MySQL user need not have a host.
    if (lacks_password(manifest)) {
      problems.warn("spec.password", "is not given: on MySQL, a user that is made without one lets anyone sign in");
    }
  }

  // The user that is gone may have had a password that was set by other means.
  Writes create(Context& context, const Diff& diff) const override {
    const auto& findings = context.object.state.findings();
    const auto& consent = context.policy.recreate;
    if (findings.seen() && lacks_password(context.object.manifest) &&
        (consent.empty() || consent == findings.recreate_spent())) {
      return std::unexpected(Obstacle{reason::kNeedsConsent,
                                      "The user existed, and is gone. A new one would have no password: give "
                                      "spec.password, or give the annotation kedge/recreate a new value"});
    }
    return Family::create(context, diff);
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    // The root user that a new instance is about to remove must not be taken for the manifest's.
    for (const auto& instance : instance_objects(context, instance_name(context.identity))) {
      if (context.identity.parameters.at("id") == "root" && !instance.findings().obligations().empty()) {
        return std::unexpected(Obstacle{reason::kDependencyNotReady, "waiting for " + title_of(instance.key()), false});
      }
    }
    return Family::update(context, live, diff);
  }

  void status(const Context& /*context*/, const json::object& live, json::object& fields) const override {
    if (const auto* details = find(live, "sqlserverUserDetails")) {
      fields["sqlServerUserDetails"].emplace_array().push_back(*details);
    }
  }
};

constexpr std::string_view kMysqlReplica = "forProvider.replicaConfiguration.mysqlReplicaConfiguration";

// In the form with one Secret, each field that names a key of it, and the selector that it stands for.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kReplicaSecretKeys = {{
    {"usernameKey", "usernameSecretRef"},
    {"passwordKey", "passwordSecretRef"},
    {"caCertificateKey", "caCertificateSecretRef"},
    {"clientCertificateKey", "clientCertificateSecretRef"},
    {"clientKey", "clientKeySecretRef"},
}};

void check_private_network(const json::object& given, Problems& problems) {
  for (const auto* field : {"privateNetworkRef", "privateNetworkSelector"}) {
    if (!given.contains(field)) continue;
    const auto path = fmt::format("spec.forProvider.settings.ipConfiguration.{}", field);
    if (text_at(given, "privateNetwork").empty()) {
      problems.error(path, "it is about Crossplane's Network, a kind that kedge does not have; give privateNetwork");
    } else {
      problems.warn(path, "has no effect: kedge goes by privateNetwork");
    }
  }
}

class CrossplaneSqlInstance : public SqlInstance {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    check_sql_settings(manifest, problems);
    const auto& given = object_of(find(manifest, "spec.forProvider"));
    for (const auto* field : {"replicaNames", "suspensionReason"}) {
      if (!given.contains(field)) continue;
      problems.warn(fmt::format("spec.forProvider.{}", field), "has no effect: it is what Cloud SQL reports");
    }
    if (given.contains("masterInstanceName") && given.contains("masterInstanceRef")) {
      problems.error("spec.forProvider.masterInstanceRef", "give either it or masterInstanceName");
    }
    check_private_network(object_of(find(given, "settings.ipConfiguration")), problems);
    check_replica_secrets(object_of(find(manifest, fmt::format("spec.{}", kMysqlReplica))), problems);
  }

  void rewrite(json::object& spec) const override {
    // As a reference, the name makes the replica wait for its primary, and the primary's deletion for the replica.
    if (const auto primary = text_at(spec, "forProvider.masterInstanceName"); !primary.empty()) {
      put(spec, split("forProvider.masterInstanceRef.external", '.'), json::string(primary));
    }
    auto replica = object_of(find(spec, kMysqlReplica));
    auto selector = object_of(find(replica, "secretRef"));
    if (selector.empty()) return;
    for (const auto& [key_field, selector_field] : kReplicaSecretKeys) {
      if (!replica.contains(key_field)) continue;
      selector["key"] = text_at(replica, key_field);
      replica[selector_field] = selector;
    }
    put(spec, split(kMysqlReplica, '.'), std::move(replica));
  }

  // The primary goes back to the field that the manifest gave it in, in the API's spelling.
  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    SqlInstance::prepare(context, live, desired, ownership);
    const auto primary = Identity::parse(context.kind, text_at(desired, "spec.forProvider.masterInstanceRef"));
    if (!primary || !find(desired, "spec.forProvider.masterInstanceName")) return;
    erase(desired, split("spec.forProvider.masterInstanceRef", '.'));
    put(desired, split("spec.forProvider.masterInstanceName", '.'),
        json::string(primary->project() + ":" + primary->parameters.at("id")));
  }

  void to_api(const Context& context, json::object& resource) const override {
    SqlInstance::to_api(context, resource);
    if (const auto username = text_at(resource, "sealedUsername"); !username.empty()) {
      put(resource, split("replicaConfiguration.mysqlReplicaConfiguration.username", '.'), json::string(username));
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    // A replica has the passwords of its primary, and a server elsewhere has its own.
    const auto& password = context.object.state.made_secret();
    auto with_password = diff;
    if (!password.empty() && text_at(diff.resource, "masterInstanceName").empty() &&
        !diff.resource.contains("onPremisesConfiguration")) {
      with_password.resource["rootPassword"] = password;
    }
    return SqlInstance::create(context, with_password);
  }

  void status(const Context& /*context*/, const json::object& /*live*/, json::object& /*fields*/) const override {}

  json::object connection(const Context& /*context*/, const json::object& live) const override {
    json::object keys;
    const auto add = [&](std::string_view key, const std::string& value) {
      if (!value.empty()) keys[key] = value;
    };
    const auto version = text_at(live, "databaseVersion");
    add("username", version.starts_with("POSTGRES")    ? "postgres"
                    : version.starts_with("SQLSERVER") ? "sqlserver"
                                                       : "root");
    const auto private_address = instance_address(live, "PRIVATE");
    const auto public_address = instance_address(live, "PRIMARY");
    add("endpoint", private_address.empty() ? public_address : private_address);
    add("privateIP", private_address);
    add("publicIP", public_address);
    add("connectionName", text_at(live, "connectionName"));
    for (const std::string_view field :
         {"Cert", "CertSerialNumber", "CommonName", "CreateTime", "ExpirationTime", "Instance", "Sha1Fingerprint"}) {
      add(fmt::format("serverCACertificate{}", field),
          text_at(live, fmt::format("serverCaCert.{}{}", lower(field.substr(0, 1)), field.substr(1))));
    }
    return keys;
  }

 private:
  static void check_replica_secrets(const json::object& given, Problems& problems) {
    const auto refuse = [&](std::string_view field, std::string why) {
      if (given.contains(field)) problems.error(fmt::format("spec.{}.{}", kMysqlReplica, field), std::move(why));
    };
    const auto* mixed =
        "cannot go with secretRef: give one Secret and the names of its keys, or a selector for each value";
    const bool has_one_secret = given.contains("secretRef");
    for (const auto& [key_field, selector_field] : kReplicaSecretKeys) {
      has_one_secret
          ? refuse(selector_field, mixed)
          : refuse(key_field,
                   fmt::format("names a key of secretRef, which is not given; give that, or use {}", selector_field));
    }
    if (has_one_secret) {
      refuse("clientKeyCertificateSecretRef", mixed);
    } else if (given.contains("clientKeySecretRef")) {
      refuse("clientKeyCertificateSecretRef", "is another spelling of clientKeySecretRef; give one of them");
    }
    if (given.contains("usernameKey") || given.contains("usernameSecretRef")) {
      refuse("username", "is given in a Secret too; give one of them");
    }
  }
};

}  // namespace

const Family* sql_family(std::string_view code) {
  static const SqlInstance kInstance;
  static const CrossplaneSqlInstance kCrossplaneInstance;
  static const SqlDatabase kDatabase;
  static const SqlUser kUser;
  if (code == "sql-instance") return &kInstance;
  if (code == "sql-crossplane") return &kCrossplaneInstance;
  if (code == "sql-database") return &kDatabase;
  return code == "sql-user" ? &kUser : nullptr;
}

}  // namespace kedge

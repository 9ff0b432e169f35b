// Crossplane's dialect of an instance.
#include <fmt/format.h>

#include <array>
#include <utility>

#include "reconcilers/schema/text.h"
#include "reconcilers/sql/families.h"
#include "reconcilers/sql/instance.h"
#include "reconcilers/sql/settings.h"

namespace kedge {
namespace {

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
    if (given.contains("masterInstanceName") && given.contains("masterInstanceRef")) {
      problems.error("spec.forProvider.masterInstanceRef", "give either it or masterInstanceName");
    }
    check_private_network(object_of(find(given, "settings.ipConfiguration")), problems);
    check_replica_secrets(object_of(find(manifest, fmt::format("spec.{}", kMysqlReplica))), problems);
  }

  void rewrite(json::object& spec) const override {
    // As a reference, the name makes the replica wait for its primary, and the primary's deletion for the replica.
    if (const auto primary = text_at(spec, "forProvider.masterInstanceName"); !primary.empty()) {
      put(spec, "forProvider.masterInstanceRef.external", json::string(primary));
    }
    auto replica = object_of(find(spec, kMysqlReplica));
    auto selector = object_of(find(replica, "secretRef"));
    if (selector.empty()) return;
    for (const auto& [key_field, selector_field] : kReplicaSecretKeys) {
      if (!replica.contains(key_field)) continue;
      selector["key"] = text_at(replica, key_field);
      replica[selector_field] = selector;
    }
    put(spec, kMysqlReplica, std::move(replica));
  }

  // The primary goes back to the field that the manifest gave it in, in the API's spelling.
  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    SqlInstance::prepare(context, live, desired, ownership);
    const auto primary = Identity::parse(context.kind, text_at(desired, "spec.forProvider.masterInstanceRef"));
    if (!primary || !find(desired, "spec.forProvider.masterInstanceName")) return;
    erase(desired, "spec.forProvider.masterInstanceRef");
    put(desired, "spec.forProvider.masterInstanceName",
        json::string(primary->project() + ":" + primary->parameters.at("id")));
  }

  void to_api(const Context& context, json::object& resource) const override {
    SqlInstance::to_api(context, resource);
    if (const auto username = text_at(resource, "sealedUsername"); !username.empty()) {
      put(resource, "replicaConfiguration.mysqlReplicaConfiguration.username", json::string(username));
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

const Family& crossplane_sql_family() {
  static const CrossplaneSqlInstance kFamily;
  return kFamily;
}

}  // namespace kedge

#include "reconcilers/schema/export/code_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reconcilers/schema/export/texts.h"

namespace kedge {
namespace {

using Names = std::vector<std::string>;
using CodeRules = std::vector<CodeRule>;

Schema all(std::vector<Schema> parts) { return {.all_of = std::move(parts)}; }
Schema any(std::vector<Schema> parts) { return {.any_of = std::move(parts)}; }
Schema one(std::vector<Schema> parts) { return {.one_of = std::move(parts)}; }
Schema no(Schema part) { return {.none_of = {std::move(part)}}; }
Schema never(std::vector<Schema> together) { return no(all(std::move(together))); }
Schema like(std::string pattern) { return {.pattern = std::move(pattern)}; }
Schema among(const Names& values) { return {.values = json::array(values.begin(), values.end())}; }

// An object with something at that dotted path, which passes `value`.
Schema has(std::string_view dotted, Schema value = {}) {
  const auto dot = dotted.find('.');
  const std::string name(dotted.substr(0, dot));
  if (dot != std::string_view::npos) value = has(dotted.substr(dot + 1), std::move(value));
  Schema object{.required = {name}};
  if (!to_json(value).empty()) object.properties[name] = std::move(value);
  return object;
}

Schema has_items(std::string_view dotted) { return has(dotted, {.min_items = 1}); }
Schema has_text(std::string_view dotted) { return has(dotted, {.min_length = 1}); }
Schema has_value(std::string_view dotted, const json::value& value) {
  return has(dotted, {.values = json::array(1, value)});
}

Schema has_any(
    const Names& names, Schema (*given)(std::string_view) = [](std::string_view name) { return has(name); }) {
  Schema result;
  for (const auto& name : names) result.any_of.push_back(given(name));
  return result;
}

CodeRule at_most_one(const std::string& path, const Names& names) {
  Schema choice = one({no(has_any(names))});
  for (const auto& name : names) choice.one_of.push_back(has(name));
  return {path, fmt::format("Takes at most one of `{}`.", fmt::join(names, "`, `")), choice};
}

CodeRule either(std::string path, const std::string& first, const std::string& second, bool of_each = false) {
  return {std::move(path), fmt::format("Takes either `{}` or `{}`.", first, second), one({has(first), has(second)}),
          of_each};
}

CodeRule one_item(std::string path) { return {std::move(path), "Takes one item at most.", {.max_items = 1}}; }

CodeRule closed(std::string path, Names values) {
  values.emplace_back();
  return {std::move(path), "No other value passes.", among(values)};
}

CodeRule span(std::string path) {
  return {std::move(path), "A span of time, such as `72h`.",
          like(R"(^(0|(([0-9]{1,15}(\.[0-9]{0,9})?|\.[0-9]{1,9})(ns|us|µs|ms|s|m|h|d))*)$)")};
}

CodeRules with_rules(CodeRules rules, const CodeRules& more) {
  rules.insert(rules.end(), more.begin(), more.end());
  return rules;
}

CodeRules grant_rules() {
  return {either("spec", "member", "memberFrom"),
          either("spec.bindings.members", "member", "memberFrom", true),
          either("spec.resourceRef", "name", "external"),
          {"spec.service", "Cannot be empty.", {.min_length = 1}},
          {"spec.resourceRef.name", "The name of an object.", {.pattern = object_name_schema("").pattern}}};
}

CodeRules firewall_rules() {
  const Names sources = {"sourceRanges", "sourceTags", "sourceServiceAccounts"};
  const auto is_egress = has_value("direction", "EGRESS");
  return {{"spec", "Takes either `allow` or `deny`.", one({has_items("allow"), has_items("deny")})},
          {"spec", "`logConfig` cannot go with `enableLogging: false`.",
           never({has("logConfig"), has_value("enableLogging", false)})},
          {"spec", "The lists of its sources, or for egress of its destinations, cannot be given and all empty.",
           all({never({no(is_egress), has_any(sources), no(has_any(sources, has_items))}),
                never({is_egress, has("destinationRanges", {.max_items = 0})})})}};
}

CodeRules vm_rules() {
  // Kubernetes allows no property named metadata under allOf, at whatever depth.
  const std::string twice = "`metadataStartupScript` cannot go with the key `startup-script` in `metadata`.";
  const Schema::Rule once = {
      "!has(self.metadataStartupScript) || !has(self.metadata) || self.metadata.all(m, m.key != 'startup-script')",
      twice};
  return {{"spec", twice, {.rules = {once}}},
          {"spec.networkInterface", "Takes at most one of `networkIp`, `networkIpRef`.",
           never({has("networkIp"), has("networkIpRef")}), true},
          one_item("spec.networkInterface.accessConfig"),
          one_item("spec.networkInterface.ipv6AccessConfig"),
          {"spec.networkInterface.ipv6AccessConfig.externalIpv6PrefixLength", "A whole number, as text.",
           like("^(-?[0-9]+)?$")}};
}

CodeRules instance_rules() {
  return with_rules(
      vm_rules(), {{"spec", "Without `instanceTemplateRef`, it needs `bootDisk`, `machineType` and `networkInterface`.",
                    any({has("instanceTemplateRef"), {.required = {"bootDisk", "machineType", "networkInterface"}}})},
                   {"spec", "`scratchDisk` needs `bootDisk`.", never({has("scratchDisk"), no(has("bootDisk"))})},
                   {"spec.bootDisk", "Needs `sourceDiskRef` or `initializeParams`.",
                    any({has("sourceDiskRef"), has("initializeParams", {.min_properties = 1})})},
                   closed("spec.desiredStatus", {"RUNNING", "TERMINATED"})});
}

CodeRules template_rules() {
  const Schema has_regions{.each = {no(has("subnetworkRef.external", like("^[^/]+$")))}};
  return with_rules(vm_rules(), {{"spec", "A subnetwork's bare id needs `region`.",
                                  any({has_text("region"), no(has("networkInterface", no(has_regions)))})},
                                 one_item("spec.scheduling.localSsdRecoveryTimeout")});
}

CodeRule recovery_rule(const std::string& spec) {
  return {spec + ".settings.backupConfiguration", "Point-in-time recovery cannot go with `enabled: false`.",
          never({has_value("enabled", false), has_value("pointInTimeRecoveryEnabled", true)})};
}

CodeRules sql_instance_rules() {
  const std::string encrypted = "ENCRYPTED_ONLY";
  const std::string trusted = "TRUSTED_CLIENT_CERTIFICATE_REQUIRED";
  const auto tls = [](bool required, Schema mode) {
    return has("settings.ipConfiguration", all({has_value("requireSsl", required), has("sslMode", std::move(mode))}));
  };
  const auto other_than = [](const std::string& mode) { return no(among({mode, "", "SSL_MODE_UNSPECIFIED"})); };
  const auto is_sql_server = has("databaseVersion", like("^SQLSERVER"));
  return {
      recovery_rule("spec"),
      one_item("spec.settings.ipConfiguration.pscConfig"),
      {"spec", "A clone cannot be a replica.",
       never({has("cloneSource"), has_any({"masterInstanceRef", "replicaConfiguration"})})},
      {"spec", "`requireSsl` must agree with `sslMode` on that engine.",
       all({never({no(has_text("databaseVersion")), tls(false, among({encrypted}))}),
            never({is_sql_server, any({tls(true, other_than(encrypted)), tls(false, among({encrypted, trusted}))})}),
            never({no(is_sql_server), any({tls(true, other_than(trusted)), tls(false, among({trusted}))})})})}};
}

CodeRules crossplane_sql_rules() {
  const std::string replica = "spec.forProvider.replicaConfiguration.mysqlReplicaConfiguration";
  const auto keys = has_any({"usernameKey", "passwordKey", "caCertificateKey", "clientCertificateKey", "clientKey"});
  const auto selectors = has_any({"usernameSecretRef", "passwordSecretRef", "caCertificateSecretRef",
                                  "clientCertificateSecretRef", "clientKeySecretRef", "clientKeyCertificateSecretRef"});
  return {recovery_rule("spec.forProvider"),
          at_most_one("spec.forProvider", {"masterInstanceName", "masterInstanceRef"}),
          {"spec.forProvider.settings.ipConfiguration", "A reference to the network needs `privateNetwork` beside it.",
           all({never({has("privateNetworkRef"), no(has("privateNetwork"))}),
                never({has("privateNetworkSelector"), no(has("privateNetwork"))})})},
          {replica, "Takes `secretRef` with the names of its keys, or else a selector for each value.",
           all({never({has("secretRef"), selectors}), never({no(has("secretRef")), keys})})},
          at_most_one(replica, {"clientKeySecretRef", "clientKeyCertificateSecretRef"}),
          at_most_one(replica, {"username", "usernameKey", "usernameSecretRef"})};
}

CodeRules sql_user_rules() {
  return {{"spec", "A user that signs in through IAM has no `password`.",
           never({has("password"), has("type", like("^CLOUD_IAM_"))})},
          {"spec.password", "It cannot be empty.", no(has_value("value", ""))}};
}

CodeRules secret_rules() {
  return {{"spec", "Takes at most one of `ttl`, `expireTime`.", never({has_text("ttl"), has_text("expireTime")})},
          {"spec.rotation", "`rotationPeriod` needs `nextRotationTime`.",
           never({has_text("rotationPeriod"), no(has_text("nextRotationTime"))})},
          {"spec.replication", "It is either automatic or `userManaged`.",
           never({has("userManaged"), any({has("auto"), has_value("automatic", true)})})}};
}

CodeRules bucket_rules() {
  return {{"spec.lifecycleRule.condition", "It must narrow the rule; `age: 0` is for every object.",
           any({has_any({"age", "daysSinceCustomTime", "daysSinceNoncurrentTime", "numNewerVersions"}),
                has_any({"createdBefore", "customTimeBefore", "noncurrentTimeBefore"}, has_text),
                has_any({"matchesPrefix", "matchesSuffix", "matchesStorageClass"}, has_items),
                has("withState", no(among({"", "ANY"})))})}};
}

CodeRules app_profile_rules() {
  const auto to_any = any({has_value("multiClusterRoutingUseAny", true), has_items("multiClusterRoutingClusterIds")});
  return {{"spec", "It routes to one cluster or to many.",
           all({never({has("singleClusterRouting"), to_any}),
                never({no(has("singleClusterRouting")), has_value("multiClusterRoutingUseAny", false)})})},
          at_most_one("spec", {"standardIsolation", "dataBoostIsolationReadOnly"})};
}

CodeRules bigtable_instance_rules() {
  return {{"spec.cluster", "Takes at least one item.", {.min_items = 1}},
          {"spec.cluster.clusterId", "6 to 30 lower-case letters, digits or dashes.", like("^[-a-z0-9]{6,30}$")},
          {"spec.cluster.zone", "A zone, such as `us-east1-b`.", like(R"(^[^\x00-\x20/\x7f]+$)")},
          {"spec.cluster.numNodes", "It cannot be negative.", {.minimum = 0}},
          {"spec.cluster.autoscalingConfig.minNodes", "From 1 to `maxNodes`.", {.minimum = 1}}};
}

CodeRules gc_policy_rules() {
  const auto several = any({all({has_items("maxAge"), has_items("maxVersion")}), has("maxAge", {.min_items = 2}),
                            has("maxVersion", {.min_items = 2})});
  return {{"spec", "`gcRules` cannot go with `mode`, `maxAge` or `maxVersion`.",
           never({has_text("gcRules"), any({has_text("mode"), has_items("maxAge"), has_items("maxVersion")})})},
          {"spec", "Several rules need a `mode`.", never({several, no(has_text("mode"))})},
          closed("spec.mode", {"UNION", "INTERSECTION"}),
          {"spec.maxAge", "Each needs `days` or `duration`.", any({has("days", {.minimum = 1}), has_text("duration")}),
           true},
          span("spec.maxAge.duration"),
          {"spec.maxVersion.number", "At least 1.", {.minimum = 1}}};
}

CodeRules table_rules() {
  return {span("spec.changeStreamRetention"),
          span("spec.automatedBackupPolicy.frequency"),
          span("spec.automatedBackupPolicy.retentionPeriod"),
          {"spec.automatedBackupPolicy", "Needs `retentionPeriod`.", has_text("retentionPeriod")}};
}

const std::map<std::string, CodeRules, std::less<>>& rules_by_code() {
  static const std::map<std::string, CodeRules, std::less<>> kRules = {
      {"address", {{"spec.location", "A region or `global`.", no(like("[0-9]-[a-z]$"))}}},
      {"bigtable-app-profile", app_profile_rules()},
      {"bigtable-gc-policy", gc_policy_rules()},
      {"bigtable-instance", bigtable_instance_rules()},
      {"bigtable-table", table_rules()},
      {"bucket", bucket_rules()},
      {"crypto-key",
       {{"spec", "Only a key for `ENCRYPT_DECRYPT` takes `rotationPeriod`.",
         never({has_text("rotationPeriod"), has("purpose", no(among({"", "ENCRYPT_DECRYPT"})))})}}},
      {"disk",
       {{"spec.location", "A zone or a region.", no(among({"global"}))},
        at_most_one("spec", {"imageRef", "snapshotRef", "sourceDiskRef"})}},
      {"firewall", firewall_rules()},
      {"iam", grant_rules()},
      {"image", {at_most_one("spec", {"diskRef", "rawDisk", "sourceImageRef", "sourceSnapshotRef"})}},
      {"instance", instance_rules()},
      {"instance-template", template_rules()},
      {"project", {at_most_one("spec", {"folderRef", "organizationRef"})}},
      {"secret", secret_rules()},
      {"secret-version",
       {{"spec", "Needs `secretData`, or the `resourceID` of a version.", has_any({"secretData", "resourceID"})}}},
      {"sql-crossplane", crossplane_sql_rules()},
      {"sql-database", {closed("spec.deletionPolicy", {"DELETE", "ABANDON"})}},
      {"sql-instance", sql_instance_rules()},
      {"sql-user", sql_user_rules()}};
  return kRules;
}

// Kinds that share their code need not share their fields, and a CRD may name only those that it has.
bool fits(const Schema& rule, const Field& field) {
  const auto is_field = [&](const std::string& name) { return field.child(name) != nullptr; };
  // The parts of a reference or a secret are no fields of the kind's.
  if (field.is_reference() || field.is_sensitive()) return true;
  for (const auto* parts : {&rule.all_of, &rule.any_of, &rule.one_of, &rule.none_of, &rule.each}) {
    if (!std::ranges::all_of(*parts, [&](const Schema& part) { return fits(part, field); })) return false;
  }
  return std::ranges::all_of(rule.required, is_field) &&
         std::ranges::all_of(rule.properties,
                             [&](const auto& property) { return fits(property.second, *field.child(property.first)); });
}

}  // namespace

std::vector<CodeRule> code_rules_of(const Kind& kind, const Field& field) {
  CodeRules rules;
  if (const auto found = rules_by_code().find(kind.file().code()); found != rules_by_code().end()) {
    std::ranges::copy_if(found->second, std::back_inserter(rules),
                         [&](const CodeRule& rule) { return rule.path == field.path && fits(rule.schema, field); });
  }
  return rules;
}

}  // namespace kedge

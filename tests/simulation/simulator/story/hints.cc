#include "tests/simulation/simulator/story/hints.h"

#include "reconcilers/schema/text.h"

namespace kedge::simulator {
namespace {

// A key of `spec` is a path after any of these marks: ! always, = fixed, < ascends, ~ stays, ? hidden, ^ tied. Its
// value is a list of values, the variant of a reference's target, "@LIST" to borrow a key, or true for what the kind
// file gives. `never` lists the fields that contradict others, or need what the sandbox lacks. Each of `variants` adds
// to the rest.
constexpr std::string_view kHintsText = R"json({
"BigQueryDataset": {"never": "access", "spec": {
  "location": ["US", "EU"], "defaultCollation": ["und:ci"], "maxTimeTravelHours": ["48", "96"],
  "defaultTableExpirationMs": [3600000, 7200000], "defaultPartitionExpirationMs": [3600000, 7200000]}},
"BigQueryReservationAssignment": {"spec": {"=assignee": [{"projectRef": {"external": "projects/team-{n}"}}]}},
"BigQueryReservationCapacityCommitment": {
  "weight": 3, "unlock": {"commitmentEndTime": "2000-01-01T00:00:00Z"},
  "spec": {"location": ["US"], "slotCount": [100, 200], "<plan": ["FLEX", "MONTHLY", "ANNUAL"]}},
"BigQueryReservationReservation": {
  "spec": {"location": ["US"], "slotCapacity": [100, 200, 300], "autoscale.maxSlots": [50, 150]},
  "variants": {
    "plain": {"never": "failover", "spec": {"edition": ["ENTERPRISE"]}},
    "plus": {"spec": {"!edition": ["ENTERPRISE_PLUS"], "failover.secondaryLocation": ["EU"]}}}},
"BigtableAppProfile": {
  "never": "multiClusterRoutingClusterIds dataBoostIsolationReadOnly",
  "annotations": {"cnrm.cloud.google.com/ignore-warnings": "true"},
  "spec": {"!standardIsolation.priority": ["PRIORITY_LOW", "PRIORITY_MEDIUM"]},
  "variants": {
    "any": {"never": "singleClusterRouting", "spec": {"!=multiClusterRoutingUseAny": [true]}},
    "one": {"never": "multiClusterRoutingUseAny",
            "spec": {"!singleClusterRouting": true, "!=singleClusterRouting.clusterId": "@cluster"}}}},
"BigtableGCPolicy": {
  "never": "gcRules", "annotations": {"cnrm.cloud.google.com/ignore-warnings": "true"},
  "spec": {"columnFamily": "@columnFamily", "!maxVersion": [[{"number": 1}], [{"number": 2}], [{"number": 5}]]}},
"BigtableInstance": {"weight": 4, "never": "instanceType cluster.storageType cluster.kmsKeyRef", "spec": {
  "~displayName": ["First", "Second"],
  "!cluster": [{"clusterId": "east-{n}-b", "zone": "us-east1-b"}, {"clusterId": "east-{n}-c", "zone": "us-east1-c"},
               {"clusterId": "west-{n}-a", "zone": "us-west1-a"}, {"clusterId": "west-{n}-b", "zone": "us-west1-b"}],
  "!cluster.numNodes": [1, 2, 3, 4, 5, 6], "cluster.autoscalingConfig.minNodes": [1, 2],
  "cluster.autoscalingConfig.maxNodes": [7, 8], "cluster.autoscalingConfig.cpuTarget": [40, 60],
  "cluster.autoscalingConfig.storageTarget": [3000, 4000]}},
"BigtableTable": {
  "weight": 2, "never": "automatedBackupPolicy.locations automatedBackupPolicy.frequency",
  "unlock": {"deletionProtection": false},
  "spec": {"!columnFamily": [{"family": "a"}, {"family": "b"}, {"family": "c"}, {"family": "d"}],
           "changeStreamRetention": ["86400s", "172800s"],
           "!automatedBackupPolicy.retentionPeriod": ["259200s", "604800s"]}},
"ComputeAddress": {
  "never": "address ipv6EndpointType networkRef prefixLength purpose ipVersion networkTier",
  "spec": {"location": ["us-central1"]},
  "variants": {"external": {"never": "addressType subnetworkRef"},
               "internal": {"spec": {"!addressType": ["INTERNAL"], "!subnetworkRef": true}}}},
"ComputeDisk": {
  "never": "replicaZones licenses guestOsFeatures asyncPrimaryDisk imageRef snapshotRef sourceDiskRef diskEncryptionKey.rawKey diskEncryptionKey.rsaEncryptedKey diskEncryptionKey.kmsKeyServiceAccountRef",
  "spec": {"location": ["us-central1-a"], "<size": [10, 20, 50, 100], "type": ["pd-ssd", "pd-balanced"],
           "physicalBlockSizeBytes": [4096], "!diskEncryptionKey.kmsKeyRef": true}},
"ComputeFirewall": {
  "never": "direction deny sourceServiceAccounts targetServiceAccounts logConfig",
  "spec": {"!allow": [[{"protocol": "tcp", "ports": ["80"]}], [{"protocol": "udp", "ports": ["53"]}, {"protocol": "icmp"}]],
           "!sourceRanges": [["10.0.0.0/8"], ["10.1.0.0/16", "192.0.2.0/24"]], "destinationRanges": [["10.2.0.0/16"]]}},
"ComputeImage": {
  "never": "diskSizeGb licenses storageLocations guestOsFeatures imageEncryptionKey rawDisk sourceImageRef sourceSnapshotRef",
  "spec": {"!diskRef": true}},
"ComputeInstance": {
  "weight": 5, "unlock": {"deletionProtection": false},
  "never": "instanceTemplateRef hostname params scratchDisk guestAccelerator resourcePolicies reservationAffinity confidentialInstanceConfig networkPerformanceConfig attachedDisk.deviceName attachedDisk.kmsKeyRef attachedDisk.diskEncryptionKeyRaw scheduling.preemptible scheduling.provisioningModel scheduling.instanceTerminationAction scheduling.nodeAffinities scheduling.maxRunDuration scheduling.localSsdRecoveryTimeout",
  "spec": {"zone": ["us-central1-a"], "!machineType": ["e2-small", "e2-medium", "n2-standard-2"],
           "minCpuPlatform": ["Intel Skylake"], "!metadata": true,
           "!=?bootDisk": [{"initializeParams": {"sourceImageRef": {"external": "debian-cloud/debian-12"}}}],
           "!networkInterface": [[{"networkRef": {"external": "default"}}],
                                 [{"networkRef": {"external": "default"}, "accessConfig": [{}]}]],
           "serviceAccount.scopes": [["https://www.googleapis.com/auth/cloud-platform"]]}},
"ComputeInstanceTemplate": {
  "never": "guestAccelerator resourcePolicies scheduling reservationAffinity",
  "spec": {"machineType": ["e2-small"], "minCpuPlatform": ["Intel Skylake"],
           "disk": [[{"boot": true, "sourceImageRef": {"external": "projects/debian-cloud/global/images/debian-12"}}]],
           "!networkInterface": [[{"networkRef": {"external": "default"}}]],
           "serviceAccount.scopes": [["https://www.googleapis.com/auth/cloud-platform"]]}},
"ComputeNetwork": {"weight": 2, "never": "internalIpv6Range networkProfile", "spec": {
  "mtu": [1500], "=enableUlaInternalIpv6": [true], "!=deleteDefaultRoutesOnCreate": [true, false]}},
"ComputeResourcePolicy": {
  "never": "diskConsistencyGroupPolicy groupPlacementPolicy instanceSchedulePolicy snapshotSchedulePolicy.snapshotProperties",
  "spec": {"region": ["us-central1"], "!snapshotSchedulePolicy": true,
           "snapshotSchedulePolicy.schedule": [{"dailySchedule": {"daysInCycle": 1, "startTime": "04:00"}}]}},
"ComputeSnapshot": {"never": "storageLocations snapshotEncryptionKey"},
"ComputeSubnetwork": {
  "never": "purpose role stackType ipv6AccessType logConfig.metadataFields logConfig.filterExpr secondaryIpRange.ipCidrRange",
  "spec": {"region": ["us-central1"], "<ipCidrRange": ["10.{n}.0.0/24", "10.{n}.0.0/22", "10.{n}.0.0/20"],
           "logConfig.metadata": ["INCLUDE_ALL_METADATA"],
           "secondaryIpRange": [{"rangeName": "pods", "ipCidrRange": "10.{n}.64.0/24"},
                                {"rangeName": "jobs", "ipCidrRange": "10.{n}.65.0/24"},
                                {"rangeName": "more", "ipCidrRange": "10.{n}.66.0/24"}]}},
"IAMPolicyMember": {"weight": 4},
"IAMPartialPolicy": {"weight": 2},
"KMSCryptoKey": {"never": "purpose versionTemplate importOnly", "spec": {"^rotationPeriod": ["86400s", "172800s"]}},
"KMSKeyRing": {"spec": {"location": ["us-central1"]}},
"PubSubSchema": {"spec": {"!type": ["AVRO"], "!definition": true}},
"PubSubSubscription": {"weight": 2, "never": "pushConfig.attributes cloudStorageConfig.state", "spec": {
  "ackDeadlineSeconds": [20, 60], "expirationPolicy.ttl": ["86400s", "172800s"],
  "!deadLetterPolicy.deadLetterTopicRef": true, "deadLetterPolicy.maxDeliveryAttempts": [6, 10],
  "retryPolicy.minimumBackoff": ["5s", "20s"], "retryPolicy.maximumBackoff": ["60s", "300s"],
  "cloudStorageConfig.maxDuration": ["60s", "120s"], "cloudStorageConfig.maxBytes": [1000, 2000]}},
"SecretManagerSecret": {"never": "expireTime ttl rotation versionAliases", "spec": {
  "!=?replication": [{"automatic": true}, {"userManaged": {"replicas": [{"location": "us-east1"}]}}]}},
"SecretManagerSecretVersion": {"weight": 3, "spec": {"!secretData": true}},
"SQLDatabase": {"never": "collation", "spec": {"charset": ["utf8", "latin1"]}},
"SQLInstance": {
  "unlock": {"settings": {"deletionProtectionEnabled": false, "activationPolicy": "ALWAYS"}},
  "never": "maintenanceVersion instanceType replicaConfiguration replicationCluster settings.collation settings.timeZone settings.activeDirectoryConfig settings.denyMaintenancePeriod settings.locationPreference settings.sqlServerAuditConfig settings.authorizedGaeApplications settings.crashSafeReplication settings.replicationType settings.ipConfiguration.requireSsl settings.ipConfiguration.privateNetworkRef settings.ipConfiguration.allocatedIpRange settings.ipConfiguration.pscConfig",
  "spec": {"region": ["us-central1"], "settings.tier": ["db-custom-1-3840", "db-custom-2-7680", "db-custom-4-15360"],
           "settings.activationPolicy": ["ALWAYS", "ALWAYS", "NEVER"], "<settings.diskSize": [10, 20, 50],
           "settings.ipConfiguration.authorizedNetworks": [[{"value": "192.0.2.0/24"}], [{"value": "198.51.100.0/24"}]]},
  "variants": {
    "mysql": {"weight": 2, "never": "masterInstanceRef", "spec": {
      "!=databaseVersion": ["MYSQL_8_0"], "rootPassword": true,
      "!=settings.backupConfiguration": [{"enabled": true, "binaryLogEnabled": true}]}},
    "postgres": {"never": "masterInstanceRef", "spec": {
      "<databaseVersion": ["POSTGRES_14", "POSTGRES_15", "POSTGRES_16"], "rootPassword": true,
      "settings.backupConfiguration": [{"enabled": true, "startTime": "03:00"}, {"enabled": false}]}},
    "replica": {"never": "databaseVersion settings.backupConfiguration", "spec": {"!masterInstanceRef": "mysql"}}}},
"SQLUser": {"weight": 3, "never": "type passwordPolicy.passwordExpirationDuration", "spec": {"!password": true}},
"CloudSQLInstance": {
  "never": "forProvider.instanceType forProvider.diskEncryptionConfiguration forProvider.maxDiskSize forProvider.onPremisesConfiguration forProvider.masterInstanceName forProvider.failoverReplica forProvider.replicaConfiguration forProvider.settings.locationPreference forProvider.settings.authorizedGaeApplications forProvider.settings.crashSafeReplicationEnabled forProvider.settings.databaseReplicationEnabled forProvider.settings.replicationType forProvider.settings.ipConfiguration.privateNetwork forProvider.settings.ipConfiguration.authorizedNetworks",
  "spec": {"forProvider.region": ["us-central1"], "forProvider.settings.tier": ["db-custom-1-3840", "db-custom-2-7680"],
           "forProvider.settings.activationPolicy": ["ALWAYS", "NEVER"], "<forProvider.settings.dataDiskSizeGb": [10, 20, 50]},
  "variants": {
    "mysql": {"never": "forProvider.masterInstanceRef", "spec": {
      "!=forProvider.databaseVersion": ["MYSQL_8_0"],
      "!=forProvider.settings.backupConfiguration": [{"enabled": true, "binaryLogEnabled": true}]}},
    "replica": {"never": "forProvider.databaseVersion forProvider.settings.backupConfiguration",
                "spec": {"!forProvider.masterInstanceRef": "mysql"}}}},
"StorageBucket": {
  "weight": 2, "never": "customPlacementConfig autoclass bucketPolicyOnly ipFilter retentionPolicy.isLocked",
  "spec": {"location": ["US", "EU"], "storageClass": ["NEARLINE", "COLDLINE"],
           "publicAccessPrevention": ["enforced", "inherited"],
           "cors": [[{"origin": ["*"], "method": ["GET"]}], [{"origin": ["https://example.com"], "maxAgeSeconds": 60}]],
           "lifecycleRule": [[{"action": {"type": "Delete"}, "condition": {"age": 30}}],
                             [{"action": {"type": "Delete"}, "condition": {"numNewerVersions": 2}}]],
           "softDeletePolicy.retentionDurationSeconds": [0, 1209600]}}
})json";

void add_hint(Variant& variant, std::string_view key, const json::value& value) {
  const auto marks = key.substr(0, key.find_first_not_of("!=<~?^"));
  auto& hint = variant.fields["spec." + std::string(key.substr(marks.size()))];
  hint = {.values = array_of(&value),
          .is_given = true,
          .always = marks.contains('!') || marks.contains('<'),
          .is_fixed = marks.contains('='),
          .ascends = marks.contains('<'),
          .stays = marks.contains('~'),
          .is_hidden = marks.contains('?'),
          .is_tied = marks.contains('^')};
  const auto word = text_of(&value);
  if (word.starts_with('@')) {
    hint.borrows = word.substr(1);
  } else {
    hint.target = word;
  }
}

Variant extended(Variant variant, const json::object& row) {
  if (const auto* weight = find(row, "weight")) variant.weight = weight->to_number<std::size_t>();
  if (const auto* unlock = find(row, "unlock")) variant.unlock = unlock->as_object();
  if (const auto* annotations = find(row, "annotations")) variant.annotations = annotations->as_object();
  for (const auto& pair : object_of(find(row, "spec"))) add_hint(variant, pair.key(), pair.value());
  for (const auto& path : split(text_at(row, "never"), ' ')) variant.fields["spec." + path].never = true;
  return variant;
}

std::map<std::string, std::vector<Variant>, std::less<>> read_hints() {
  std::map<std::string, std::vector<Variant>, std::less<>> all;
  const auto rows = parse_object(kHintsText).value();
  for (const auto& row : rows) {
    auto base = extended({}, row.value().as_object());
    auto& variants = all[row.key()];
    for (const auto& pair : object_of(member(&row.value(), "variants")))
      variants.emplace_back(extended(base, pair.value().as_object())).name = pair.key();
    if (variants.empty()) variants.push_back(std::move(base));
  }
  return all;
}

}  // namespace

const Hint& Variant::of(const Field& field) const {
  static const Hint kNone;
  const auto found = fields.find(field.path);
  return found == fields.end() ? kNone : found->second;
}

const std::vector<Variant>& variants_of(const Kind& kind) {
  static const auto kAll = read_hints();
  static const std::vector<Variant> kPlain(1);
  const auto found = kAll.find(kind.name());
  return found == kAll.end() ? kPlain : found->second;
}

}  // namespace kedge::simulator

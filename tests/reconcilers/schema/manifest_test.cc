#include "reconcilers/schema/manifest.h"

#include <gmock/gmock.h>

#include "reconcilers/schema/document.h"
#include "reconcilers/schema/limits.h"
#include "tests/reconcilers/schema/widget.h"

namespace kedge {
namespace {

struct Verdict {
  std::optional<Manifest> manifest;
  std::vector<std::string> problems;  // "file:line: path: message"
};

Verdict judge(const std::string& yaml) {
  const auto document = read_manifests(yaml, "m.yaml").value().at(0);
  Problems problems;
  Verdict verdict{validate(document.value, kDefaultNamespace, catalog_with_widget(), problems)};
  for (const auto& problem : problems.all()) {
    verdict.problems.push_back(document.locate(problem.path) + ": " + problem.path + ": " +
                               (problem.is_warning ? "warning: " : "") + problem.message);
  }
  return verdict;
}

// `metadata` goes on line 3 and `spec` on line 4.
std::string manifest_of(const std::string& kind, const std::string& spec, const std::string& metadata = "") {
  const auto* known = catalog_with_widget().find(kind);
  const auto version = known ? known->file().group() + "/" + known->file().versions(0) : "v1";
  return "apiVersion: " + version + "\nkind: " + kind + "\nmetadata: {name: orders, " + metadata + "}\n" +
         (spec.empty() ? "" : "spec: {" + spec + "}\n");
}

std::string topic(const std::string& spec) { return manifest_of("PubSubTopic", spec); }
std::string widget(const std::string& spec) { return manifest_of("Widget", spec); }
std::string subscription(const std::string& spec) {
  return manifest_of("PubSubSubscription", "topicRef: {name: t}, " + spec);
}
std::string reservation(const std::string& spec) {
  return manifest_of("BigQueryReservationReservation", "location: US, " + spec);
}
std::string assignment(const std::string& assignee) {
  return manifest_of("BigQueryReservationAssignment",
                     "reservationRef: {name: r}, jobType: QUERY, assignee: {" + assignee + "}");
}
std::string annotated(const std::string& annotations, const std::string& kind = "Widget") {
  return manifest_of(kind, "", "annotations: {" + annotations + "}");
}
std::string theirs(const std::string& annotation) { return annotated("cnrm.cloud.google.com/" + annotation); }

// Each manifest has just one problem, which holds the text beside it.
void expect_problems(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [yaml, problem] : cases) {
    const auto verdict = judge(yaml);
    EXPECT_THAT(verdict.problems, testing::ElementsAre(testing::HasSubstr(problem))) << yaml.substr(0, 500);
    EXPECT_EQ(verdict.manifest.has_value(), problem.contains("warning: ")) << yaml.substr(0, 500);
  }
}

void expect_valid(const std::vector<std::string>& manifests) {
  for (const auto& yaml : manifests) {
    const auto verdict = judge(yaml);
    EXPECT_THAT(verdict.problems, testing::IsEmpty()) << yaml;
    EXPECT_TRUE(verdict.manifest) << yaml;
  }
}

std::string content_at(const std::string& yaml, std::string_view path) {
  const auto manifest = judge(yaml).manifest.value();
  const auto* value = find(manifest.content, path);
  return value ? canonical(*value) : "absent";
}

TEST(Manifest, EveryErrorNamesItsFileLineAndField) {
  EXPECT_THAT(judge(R"(# line 1
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubSubscription
metadata:
  name: orders
  labels:
    app.kubernetes.io/version: 1.10
spec:
  ackDeadlineSeconds: "20"
  retryPolicy:
    minimumBackof: 5s
)")
                  .problems,
              testing::UnorderedElementsAre(
                  R"(m.yaml:7: metadata.labels["app.kubernetes.io/version"]: expected text, found a number; )"
                  "put it in quotes",
                  "m.yaml:8: spec.topicRef: is required",
                  testing::StartsWith("m.yaml:9: spec.ackDeadlineSeconds: expected a number, found text"),
                  R"(m.yaml:11: spec.retryPolicy.minimumBackof: unknown field; did you mean "minimumBackoff"?)"));
}

TEST(Manifest, TheEnvelopeIsChecked) {
  expect_problems({
      {"just text", "m.yaml:1: : this is not a manifest"},
      {"apiVersion: v1", "kind: is required"},
      {"apiVersion: v1\nKind: Secret", R"(m.yaml:2: Kind: unknown field; did you mean "kind"?)"},
      {manifest_of("PubsubTopik", ""), R"(m.yaml:2: kind: unknown kind "PubsubTopik"; did you mean "PubSubTopic"?)"},
      {manifest_of("Deployment", ""), "unknown kind \"Deployment\"; `kedge kinds` lists"},
      {manifest_of("ConfigConnectorContext", "actuationMode: Paused"),
       "annotate the Namespace with kedge/mode: paused"},
      {"apiVersion: v1\nkind: Widget\nmetadata: {name: a}",
       "m.yaml:1: apiVersion: \"v1\" is not a version of this kind"},
      {"apiVersion: v1\nkind: Secret\nmetdata: {name: a}", R"(metdata: unknown field; did you mean "metadata"?)"},
      {"apiVersion: v1\nkind: Secret\nmetadata: a", "metadata: expected a mapping"},
      {"apiVersion: v1\nkind: Secret\nmetadata: {name: a/b}", R"(metadata.name: "a/b" is not a name)"},
      {"apiVersion: v1\nkind: Namespace\nmetadata: {name: a.b}", R"(metadata.name: "a.b" is not a name)"},
      {manifest_of("Widget", "", "namespace: Shop"), R"(metadata.namespace: "Shop" is not a name)"},
      {manifest_of("Widget", "", "lables: {}"), R"(metadata.lables: unknown field; did you mean "labels"?)"},
      {manifest_of("Widget", "", "deletionTimestamp: now"), "the object was being deleted"},
      {manifest_of("Widget", "", "labels: {kedge/mode: paused}"), "belongs under annotations"},
      {manifest_of("Namespace", "paused: true"), "spec.paused: unknown field"},
      {topic("") + "specs: {}", R"(m.yaml:4: specs: unknown field; did you mean "spec"?)"},
      {topic("") + "spec: []", "spec: expected a mapping, found a list"},
      {subscription("filter: " + std::string(limits::kObjectBytes, 'x')), "the object is larger than 2 MiB"},
  });
}

TEST(Manifest, ValuesAreChecked) {
  expect_problems({
      {reservation("slot_capacity: 50"), R"(spec.slot_capacity: unknown field; did you mean "slotCapacity"?)"},
      {reservation("slotCapacity: 050"), "spec.slotCapacity: expected a number, found text"},
      {reservation("slotCapacity: 1.5"), "expected a whole number"},
      {reservation("slotCapacity: 9223372036854775808"), "fits in 64 bits"},
      {reservation("ignoreIdleSlots: 'true'"), "expected true or false, found text; use no quotes"},
      {reservation("edition: enterprise"), R"(did you mean "ENTERPRISE"?)"},
      {reservation("edition: GALACTIC"), "warning: \"GALACTIC\" is not one of"},
      {reservation("failover: {}"), "spec.failover.secondaryLocation: is required"},
      {reservation("resourceID: Big"), "spec.resourceID: \"Big\" cannot be the id of a BigQueryReservationReservation"},
      {manifest_of("BigQueryReservationReservation", "locaton: US"), R"(did you mean "location"?)"},
      {subscription("ackDeadlineSeconds: 3000000000"), "fits in 32 bits"},
      {subscription("pushConfig: {pushEndpoint: x, attributes: {a: no}}"), "attributes.a: expected text"},
      {topic("messageRetentionDuration: 7d"), R"("7d" is not a duration; give seconds)"},
      {topic("messageRetentionDuration: 600"), R"("600" is not a duration)"},
      {topic("messageStoragePolicy: {allowedPersistenceRegions: a}"), "expected a list, found text"},
      {topic("messageStoragePolicy: {allowedPersistenceRegions: [a, ~]}"), "Regions[1]: expected text, found nothing"},
      {widget("zone: ../b"), R"(spec.zone: "../b" cannot be a part of a resource's name)"},
      {widget("expireTime: 2030-01-31"), "is not a time such as"},
      {widget("legacy: 1"), "spec.legacy: kedge cannot honour this field: the API has dropped it"},
      {widget("part: [{partId: a}, {partId: a}]"), R"(spec.part[1].partId: "a" is in the list twice)"},
      {widget("part: [{count: 1}]"), "spec.part[0].partId: is required"},
  });
}

TEST(Manifest, ReferencesAreChecked) {
  const auto schema = [](const std::string& fields) { return topic("schemaSettings: {schemaRef: {" + fields + "}}"); };
  expect_valid({schema("name: s, namespace: shop"), schema("external: s"), schema("external: projects/p/schemas/s"),
                schema("external: //pubsub.googleapis.com/projects/example.com:p/schemas/s"),
                assignment("projectRef: {kind: Project, external: p}"), assignment("folderRef: {external: '123'}")});
  expect_problems({
      {schema(""), "give either name or external"},
      {schema("name: s, external: s"), "give either name or external"},
      {schema("external: s, namespace: shop"), "namespace: goes with name"},
      {schema("name: s, namespace: a.b"), "is not a namespace's name"},
      {schema("name: projects/p/schemas/s"), "a resource's own name goes in external"},
      {schema("external: projects/p/topics/s"), "is not of the form projects/{project}/schemas/{schema}"},
      {schema("external: 'projects/${PROJECT}/schemas/s'"), "is not of the form"},
      {manifest_of("PubSubSubscription", "topic: t"), R"(spec.topic: unknown field; did you mean "topicRef"?)"},
      {assignment(""), "give exactly one of projectRef, folderRef, organizationRef"},
      {assignment("projectRef: {external: p}, folderRef: {external: f}"), "give exactly one of"},
      {assignment("projectRef: {kind: Folder, external: p}"), "kind: can only be Project"},
      {assignment("organizationRef: {}"), "give external"},
  });
  auto file = parse_kind_file(kWidgetFile).value();
  auto* reference = file.mutable_spec(1)->mutable_reference();
  reference->set_kind("Gadget");
  reference->set_format("gadgets/{gadget}");
  Catalog catalog;
  ASSERT_TRUE(catalog.add(file));
  Problems problems;
  EXPECT_FALSE(validate(read_yaml(widget("ratio: {name: g}"), "").value().at(0).value, "default", catalog, problems));
  EXPECT_THAT(problems.all().at(0).message,
              testing::HasSubstr("Gadget, a kind that kedge does not have; use external"));
}

TEST(Manifest, AbsentZeroFalseAndEmptyStayDistinct) {
  EXPECT_EQ(
      content_at(reservation("slotCapacity: 0, ignoreIdleSlots: false, edition: '', autoscale: {}, concurrency: ~"),
                 "spec"),
      R"({"autoscale":{},"edition":"","ignoreIdleSlots":false,"location":"US","slotCapacity":0})");
  EXPECT_EQ(content_at(reservation("slotCapacity: 5e1"), "spec.slotCapacity"), "50");
  EXPECT_EQ(content_at(topic("") + "spec:", "spec"), "absent");
}

TEST(Manifest, TheNamespaceDefaults) {
  EXPECT_EQ(judge(topic("")).manifest.value().key.text(), "PubSubTopic/default/orders");
  EXPECT_EQ(judge(manifest_of("Secret", "", "namespace: shop")).manifest.value().key.title(), "Secret shop/orders");
  EXPECT_EQ(judge(manifest_of("Namespace", "finalizers: [kubernetes]")).manifest.value().key.text(),
            "Namespace//orders");
}

TEST(Manifest, IdentifyingIgnoresTheSpec) {
  Problems problems;
  const auto key =
      identify_document(read_yaml(topic("wrong: 1"), "").value().at(0).value, "shop", catalog_with_widget(), problems);
  EXPECT_EQ(key.value().text(), "PubSubTopic/shop/orders");
  EXPECT_FALSE(problems.has_error());
}

TEST(Manifest, TheOutputOfKubectlGetIsTakenAsADump) {
  const auto verdict = judge(R"(apiVersion: v1
items:
- apiVersion: bigqueryreservation.cnrm.cloud.google.com/v1alpha1
  kind: BigQueryReservationReservation
  metadata:
    annotations:
      cnrm.cloud.google.com/management-conflict-prevention-policy: none
      cnrm.cloud.google.com/mutable-but-unreadable-fields: '{}'
      kubectl.kubernetes.io/last-applied-configuration: |
        {"spec":{"password":"hunter2"}}
    creationTimestamp: "2030-01-31T12:00:00Z"
    finalizers:
    - cnrm.cloud.google.com/finalizer
    generation: 2
    managedFields:
    - fieldsV1: {f:spec: {.: {}}}
    name: etl
    namespace: data
    resourceVersion: "812"
    uid: 0b1e
  spec:
    location: US
  status:
    conditions:
    - {type: Ready, status: "True", reason: UpToDate}
    externalRef: projects/p/locations/US/reservations/etl
kind: List
metadata:
  resourceVersion: ""
)");
  ASSERT_THAT(verdict.problems, testing::IsEmpty());
  EXPECT_EQ(canonical(verdict.manifest->content.at("metadata")),
            R"({"annotations":{"cnrm.cloud.google.com/management-conflict-prevention-policy":"none"},)"
            R"("name":"etl","namespace":"data"})");
  EXPECT_FALSE(verdict.manifest->content.contains("status"));
  EXPECT_THAT(verdict.manifest->provenance,
              testing::FieldsAre(true, true, true, "0b1e", "812", "projects/p/locations/US/reservations/etl"));
  EXPECT_FALSE(judge(manifest_of("Widget", "", "creationTimestamp: null") + "status: {}").manifest->provenance.is_dump);
}

TEST(Manifest, SecretsAreCheckedAndNeverRepeated) {
  const auto secret = manifest_of("Secret", "");
  EXPECT_EQ(content_at(secret + "data: {a: eA==, b: eA==, c: (sensitive)}\nstringData: {b: y}", "data"),
            R"json({"a":"eA==","b":"eQ==","c":"(sensitive)"})json");
  expect_valid({widget("password: {value: x}"), widget("password: {valueFrom: {secretKeyRef: {name: s, key: k}}}")});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {secret + "data: {a: 271828!}", "data.a: is not base64"},
      {secret + "stringData: {a: 271828}", "stringData.a: expected text"},
      {secret + "stringData: {a/b: '271828'}", "a key takes letters"},
      {widget("password: '271828'"), "spec.password: expected a mapping"},
      {widget("password: {value: 271828}"), "spec.password.value: expected text"},
      {widget("password: {value: '271828', valueFrom: {}}"), "give either value or valueFrom"},
      {widget("password: {valueFrom: {secretKeyRef: {name: s}}}"), "give the name of a Secret and one of its keys"},
  };
  expect_problems(cases);
  for (const auto& [yaml, problem] : cases) EXPECT_FALSE(judge(yaml).problems.at(0).contains("271828"));
}

TEST(Annotations, KnownOnesAreAccepted) {
  expect_valid({
      annotated("kedge/mode: observe, kedge/on-remove: keep, kedge/recreate: '2030-01-31'"),
      annotated("kedge/mode: paused, cnrm.cloud.google.com/project-id: example.com:p", "Namespace"),
      annotated(R"(kedge/ignore-fields: 'spec.size, metadata.labels["a.b"], spec.part[partId=a].count')"),
      annotated("kedge/allow-destroy: spec.part, crossplane.io/paused: 'true'"),
      annotated("alpha.cnrm.cloud.google.com/reconciler: direct, example.com/mode: any, mode: any"),
      theirs("deletion-policy: abandon"),
      theirs("reconcile-interval-in-seconds: '0'"),
      theirs("state-into-spec: merge"),
      theirs("unmanaged: 'spec.size,spec.ratio'"),
      theirs("folder-id: '1'"),
  });
}

TEST(Annotations, BadValuesAreRefused) {
  expect_problems({
      {annotated("kedge/mode: obsreve"), R"(m.yaml:3: metadata.annotations["kedge/mode"]: "obsreve" is not one of )"
                                         R"(enforce, adopt, observe, paused; did you mean "observe"?)"},
      {annotated("kedge/on-remove: ''"), "is not one of clear, keep"},
      {annotated("kedge/recreate: ''"), "needs a value"},
      {annotated("kedge/recreate: now", "Namespace"), "belongs on a resource's own manifest"},
      {annotated("kedge/allow-destroy: spec", "Namespace"), "belongs on a resource's own manifest"},
      {annotated("kedge/ignore-fields: ''"), "takes paths"},
      {annotated("kedge/ignore-fields: spec.size spec.ratio"), "takes paths"},
      {annotated("kedge/ignore-fields: spec.sise"), R"(did you mean "size"?)"},
      {annotated("kedge/ignore-fields: metadata.labels.a.b"), "is not a field of Widget"},
      {annotated("kedge/ignore-fields: 'spec.part[count=1]'"), "names no item of a keyed list"},
      {annotated("crossplane.io/paused: true"), "expected text, found true or false; put it in quotes"},
      {theirs("deletion-policy: Abandon"), R"(did you mean "abandon"?)"},
      {theirs("deletion-policy: orphan"), "is not one of abandon"},
      {theirs("project-id: PROJECT_ID"), "is not a project id"},
      {theirs("reconcile-interval-in-seconds: '-1'"), "is not a whole number of seconds"},
      {theirs("reconcile-interval-in-seconds: '2147483648'"), "is not a whole number of seconds"},
      {theirs("management-conflict-prevention-policy: resource"), "kedge takes no lease"},
      {theirs("force-destroy: ''"), "needs a value"},
  });
}

TEST(Annotations, NearMissesAreRefusedAndStrangersKept) {
  const std::string meant = R"(did you mean "cnrm.cloud.google.com/deletion-policy"?)";
  expect_problems({
      {theirs("deletion-polcy: abandon"), meant},
      {theirs("deletionPolicy: abandon"), meant},
      {annotated("cnrm.google.com/deletion-policy: abandon"), meant},
      {annotated("crnm.cloud.google.com/deletion-policy: abandon"), meant},
      {annotated("alpha.cnrm.cloud.google.com/deletion-policy: abandon"), meant},
      {annotated("kedge/deletion-policy: abandon"), meant},
      {annotated("kedge.io/mode: paused"), R"(did you mean "kedge/mode"?)"},
      {annotated("kedge/colour: red"), "unknown annotation; kedge has mode"},
      {theirs("blueprint: a"), "warning: kedge does not know this annotation"},
      {theirs("force-destroy: 'true'"), "warning: has no effect on this kind"},
  });
  EXPECT_EQ(content_at(theirs("blueprint: a"), "metadata.annotations"), R"({"cnrm.cloud.google.com/blueprint":"a"})");
}

}  // namespace
}  // namespace kedge

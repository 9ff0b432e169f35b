#include <fmt/format.h>

#include "tests/reconcilers/schema/generators/import_fixture.h"

namespace kedge::importing {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class ImportWithCrd : public Import {
 protected:
  void use_crd(const std::string& spec, const std::string& status = "") {
    const auto text = fmt::format(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: orchard.example.com
  names: {{kind: OrchardTree, plural: orchardtrees}}
  scope: Namespaced
  versions:
  - name: v1beta1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {{type: object, properties: {{
        spec: {{type: object, properties: {{region: {{type: string}}, {}}}}},
        status: {{type: object, properties: {{{}}}}}}}}}
)",
                                  spec, status);
    order.crd = read_crd(read_yaml(text, "crd.yaml").value().at(0)).value();
  }

  static std::string ref(const std::string& prose) {
    return "{type: object, properties: {name: {type: string}, external: {type: string, description: '" + prose + "'}}}";
  }
};

TEST_F(ImportWithCrd, KeepsItsNamesAndItsParents) {
  use_crd("projectRef: " + ref(""), "externalRef: {type: string}, age: {type: string}, mood: {type: string}");
  EXPECT_THAT(flat(), AllOf(HasSubstr(R"(group: "orchard.example.com" plural: "orchardtrees" versions: "v1beta1")"),
                            HasSubstr(R"(format: "projects/{project}" accepts: "{project}" parent: true)"),
                            HasSubstr(R"(spec { name: "region" parameter: "location" })"),
                            HasSubstr(R"(status { name: "age" api: "age" } status { name: "externalRef" })")));
  EXPECT_THAT(imported().notes, Contains(HasSubstr("status.mood: is not matched")));
}

TEST_F(ImportWithCrd, MatchesOtherSpellings) {
  add_field("ipRanges", "{type: array, items: {type: string}}");
  add_field("frostGuardEnabled", "{type: boolean}");
  add_field("watering", "{type: object, properties: {dripRate: {type: integer}}}");
  add_field("topicName", "{type: string}");
  use_crd(
      "IPRange: {type: array, items: {type: string}}, enableFrostGuard: {type: boolean}, dripRate: {type: integer}, "
      "treeVariety: {type: string}, topicRef: " +
      ref("An externally managed PubSubTopic."));
  EXPECT_THAT(flat(), AllOf(HasSubstr(R"("IPRange" api: "ipRanges")"), HasSubstr(R"(api: "frostGuardEnabled")"),
                            HasSubstr(R"(api: "watering.dripRate")"), HasSubstr(R"("treeVariety" api: "variety")"),
                            HasSubstr(R"(api: "topicName" reference { kind: "PubSubTopic" )"
                                      R"(format: "projects/{project}/topics/{topic}")")));
}

TEST_F(ImportWithCrd, RefusesWhatIsMissingAmbiguousOrOfAnotherType) {
  add_field("ownerId", "{type: string}");
  add_field("ownerName", "{type: string}");
  use_crd("owner: {type: string}, variety: {type: boolean}, swing: {type: string}");
  for (const auto* name : {"owner", "variety", "swing"}) {
    EXPECT_THAT(flat(), HasSubstr(fmt::format(R"(spec {{ name: "{}" refused: )", name)));
    EXPECT_THAT(imported().notes, Contains(HasSubstr(fmt::format("spec.{}: is not matched", name))));
  }
}

TEST_F(ImportWithCrd, KeepsASecretSecretInEitherShape) {
  add_field("spell", "{type: string}");
  add_field("password", "{type: string}");
  use_crd(
      "password: {type: string}, spell: {type: object, properties: {value: {type: string}, "
      "valueFrom: {type: object, properties: {secretKeyRef: {type: object}}}}}");
  EXPECT_THAT(flat(), AllOf(HasSubstr(R"("spell" write_only: true sensitive: true)"),
                            HasSubstr(R"(spec { name: "password" plain_secret: true })")));
}

TEST_F(ImportWithCrd, ShowsAMapAsAListThroughAView) {
  use_crd("labels: {type: array, items: {type: object, properties: {key: {type: string}, value: {type: string}}}}");
  EXPECT_THAT(flat(), AllOf(HasSubstr(R"(of: "labels" how: ENTRIES)"), HasSubstr(R"(api: "/labelsView")")));
}

TEST_F(ImportWithCrd, TakesATargetAndItsFormatFromTheMapping) {
  add_field("sink", "{type: string}");
  use_crd("feedRef: " + ref("Where the news goes."));
  order.mapping.emplace_back().references = {
      {.field = "sink",
       .targets = {{.key = "feedRef", .kind = "StorageBucket", .value_template = "gs://{{value}}/news"}}}};
  EXPECT_THAT(flat(),
              HasSubstr(R"(api: "sink" reference { kind: "StorageBucket" format: "{path*}" value: "gs://{id}/news")"));
}

}  // namespace
}  // namespace kedge::importing

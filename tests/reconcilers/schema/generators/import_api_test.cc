#include <fmt/format.h>

#include "reconcilers/schema/import/api_fields.h"
#include "tests/reconcilers/schema/generators/import_fixture.h"

namespace kedge::importing {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

TEST_F(Import, TakesTheCallsOfAStandardResource) {
  EXPECT_THAT(flat(), HasSubstr(R"(nature: HOLDS_DATA api { host: "orchard.googleapis.com" base_path: "/v1/" )"
                                R"(name: "projects/{project}/locations/{location}/trees/{id}" operations: LONGRUNNING )"
                                R"(get { verb: "GET" path: "{name}" } list { path: "{collection}" items: "trees" } )"
                                R"(create { verb: "POST" path: "{collection}?treeId={id}" request_id: true } )"
                                R"(update { verb: "PATCH" path: "{name}" mask: IN_QUERY carry: "etag" } )"
                                R"(delete { verb: "DELETE" path: "{name}" synchronous: true })"));
}

TEST_F(Import, MakesAManifestShapeWithNoneOfTheSourcesWords) {
  EXPECT_THAT(flat(), AllOf(HasSubstr(R"(kind: "OrchardTree")"), HasSubstr(R"(labels: "labels")"),
                            HasSubstr(R"(spec { name: "location" required: true parameter: "location" })"),
                            HasSubstr(R"(spec { name: "variety" required: true })"),
                            HasSubstr(R"(status { name: "observedState.age" api: "age" })"), Not(HasSubstr("bears"))));
}

TEST_F(Import, FindsTheIdAndTheMaskBesideAnEnvelope) {
  set("schemas.Plant", "{type: object, properties: {tree: {$ref: Tree}, treeId: {type: string}}}");
  set("schemas.Prune",
      "{type: object, properties: {tree: {$ref: Tree}, cut: {type: string, format: google-fieldmask}}}");
  for (const auto& [method, request] : {std::pair("create", "{$ref: Plant}"), std::pair("patch", "{$ref: Prune}")}) {
    unset(fmt::format("resources.trees.methods.{}.parameters", method));
    set(fmt::format("resources.trees.methods.{}.request", method), request);
  }
  EXPECT_THAT(
      flat(),
      AllOf(HasSubstr(R"(envelope: "tree" fill { path: "treeId" value: "{id}" })"),
            HasSubstr(R"(envelope: "tree" mask: IN_BODY name_value: "{name}" carry: "etag" mask_name: "cut")")));
}

TEST_F(Import, LetsTheServerPickAnIdUnlessTheClientSurelyDoes) {
  unset("resources.trees.methods.create.parameters");
  EXPECT_THAT(flat(), HasSubstr("server_id: true"));
  add_field("name", "{type: string, description: 'Required. As in projects/*/locations/*/trees/*.'}");
  EXPECT_THAT(flat(), AllOf(HasSubstr(R"(path: "{collection}" name_value: "{name}")"), Not(HasSubstr("server_id"))));
}

TEST_F(Import, TakesAllForImmutableWithoutAnUpdate) {
  unset("resources.trees.methods.patch");
  EXPECT_THAT(flat(), HasSubstr(R"(name: "height" type: INT64 immutable: true)"));
}

TEST_F(Import, SendsTheWholeResourceWhereANewerApiHasNoMask) {
  unset("resources.trees.methods.patch.parameters");
  EXPECT_THAT(flat(), HasSubstr(R"(verb: "PATCH" path: "{name}" body: WHOLE)"));
}

TEST_F(Import, TakesComputesSettersOnlyForTheFieldThatTheyName) {
  set("schemas.Operation.properties", "{targetLink: {type: string}, httpErrorStatusCode: {type: integer}}");
  add_field("labelFingerprint", "{type: string}");
  set("schemas.Tags", "{type: object, properties: {labels: {type: object}, labelFingerprint: {type: string}}}");
  for (const auto* name : {"setLabels", "setOtherLabels"}) {
    set(fmt::format("resources.trees.methods.{}", name),
        fmt::format("{{httpMethod: POST, path: 'v1/projects/{{p}}/locations/{{l}}/trees/{{t}}/{}', "
                    "request: {{$ref: Tags}}, response: {{$ref: Operation}}}}",
                    name));
  }
  EXPECT_THAT(flat(), AllOf(HasSubstr("operations: COMPUTE"), Not(HasSubstr("setOtherLabels")),
                            HasSubstr(R"("{name}/setLabels" fields: "labels" carry: "labelFingerprint")")));
}

TEST_F(Import, ReadsBehavioursFromTheProse) {
  add_field("seed", "{type: string, description: 'Optional. Input only. Where it starts.'}");
  add_field("rings", "{type: integer, description: '[Output Only] One a year.'}");
  add_field("birds", "{type: array, items: {type: string}, description: 'Unordered list. Who nests here.'}");
  add_field("soil", "{type: string, description: 'Defaults to loam, which is required by most.'}");
  add_field("gatePassword", "{type: string}");
  add_field("keySecret", "{type: string, description: 'As in projects/*/secrets/*.'}");
  EXPECT_THAT(flat(),
              AllOf(HasSubstr(R"("seed" write_only: true })"), HasSubstr(R"("rings" type: INT32 output_only: true })"),
                    HasSubstr(R"("birds" shape: SET })"), HasSubstr(R"("soil" server_picks: true })"),
                    HasSubstr(R"("gatePassword" write_only: true sensitive: true })"),
                    HasSubstr(R"(fields { name: "keySecret" })")));
}

TEST_F(Import, LeavesNoSecretPlainInSilence) {
  add_field("gatePassword", "{type: string, description: 'Optional. The word. Prefer Secret Manager to this.'}");
  add_field("apiKeys", "{type: array, items: {type: string}}");
  add_field("keySecret", "{type: string, description: 'Required. Its version in Secret Manager.'}");
  EXPECT_THAT(flat(), AllOf(HasSubstr(R"("gatePassword" write_only: true sensitive: true })"),
                            HasSubstr(R"(spec { name: "apiKeys" refused: )")));
  EXPECT_THAT(imported().notes, Contains(HasSubstr("keySecret is named like a secret")));
}

TEST_F(Import, GivesAPartOfTheNameOnePlace) {
  add_field("project", "{type: string}");
  EXPECT_THAT(flat(), testing::Not(HasSubstr(R"(spec { name: "project" })")));
}

TEST_F(Import, SaysWhenNothingCanBeUpdated) {
  unset("resources.trees.methods.patch");
  EXPECT_THAT(imported().notes, Contains(HasSubstr("every field is immutable")));
}

TEST_F(Import, CutsARecursiveTypeAndRefusesWhatLiesBeyond) {
  add_field("graft", "{$ref: Tree}");
  EXPECT_THAT(imported().notes, Contains(HasSubstr("such as graft.graft.graft:")));
  EXPECT_THAT(flat(), HasSubstr(R"(fields { name: "graft" refused: )"));
}

TEST_F(Import, BoundsTypesThatMultiply) {
  for (int level = 0; level < 30; ++level) {
    for (int branch = 0; branch < 9; ++branch)
      set(fmt::format("schemas.L{}.properties.b{}", level, branch), fmt::format("{{$ref: L{}}}", (level + 1) % 30));
    set(fmt::format("schemas.L{}.type", level), "object");
  }
  add_field("crown", "{$ref: L0}");
  EXPECT_LT(split(imported().text(), '\n').size(), 2 * kMostFields);
}

TEST_F(Import, NamesThePlaceOfWhatIsWrong) {
  order.resource = "projects.tree";
  EXPECT_EQ(error(), R"(orchard.json: has no resource "projects.tree"; it has trees)");
  order.resource = "trees";
  set("resources.trees.methods.create.request", "{$ref: Trees}");
  EXPECT_THAT(error(), HasSubstr("orchard.json:26: resources.trees.methods.create: does not take the resource"));
  add_field("height", "{$ref: Ladder}");
  EXPECT_THAT(error(), HasSubstr(R"(orchard.json:13: schemas.Tree.properties.height: refers to "Ladder")"));
}

TEST_F(Import, SendsNoCallOutsideGoogle) {
  set("rootUrl", "https://orchard.example.com/");
  EXPECT_THAT(error(), HasSubstr("api.host"));
}

void each_value(json::value& value, const std::function<void(json::value&)>& visit) {
  visit(value);
  if (!value.is_object()) return;
  for (auto& pair : value.get_object()) each_value(pair.value(), visit);
}

TEST_F(Import, GivesAnErrorOrAFileThatLoadsWhateverIsSpoilt) {
  each_value(document.value, [&](json::value& value) {
    const auto sound = value;
    for (const auto& spoilt : {json::value(), json::value("{/"), json::value(json::object_kind)}) {
      value = spoilt;
      const auto made = attempt();
      EXPECT_TRUE(made ? Kind::compile(parse_kind_file(made->text()).value()).has_value()
                       : made.error().starts_with("orchard.json"));
    }
    value = sound;
  });
}

}  // namespace
}  // namespace kedge::importing

#include "tests/reconcilers/schema/generators/terraform_fixture.h"

namespace kedge {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

// The inside of a block with these strings. "!" ends a required one, and "=" one that is only computed.
std::string strings(std::string_view names) {
  std::string text;
  for (const auto& name : split(names, ' ')) {
    const auto* use = name.ends_with('!') ? "required" : name.ends_with('=') ? "computed" : "optional";
    text += fmt::format("{}: {{type: string, {}: true}},", name.substr(0, name.find_first_of("!=")), use);
  }
  return "attributes: {" + text + "}";
}

std::string doors(std::string_view names) {
  return "block_types: {doors: {nesting_mode: list, block: {" + strings(names) + "}}}";
}

std::string choices(const std::vector<Schema>& schemas) {
  std::string text;
  for (const auto& each : schemas) {
    for (const auto& name : each.required) text += name + " ";
    text += each.none_of.empty() ? "| " : "none of " + choices(each.none_of.front().any_of);
  }
  return trim(text.substr(0, text.size() - (text.ends_with("| ") ? 2 : 0)));
}

TEST(TerraformMapping, IgnoredFieldsAreRemoved) {
  const auto made = barn(strings("a! b= c") + "," + doors("d_e! f"), "ignoredFields: [a, b, doors.d_e]");
  EXPECT_EQ(spec_outline(made), "{c:string doors:[{f:string}]}");
  EXPECT_EQ(status_outline(made), "{}");
  EXPECT_EQ(spec_outline(barn(doors("a"), "ignoredFields: [doors, doors.a, doors]")), "{}");
  EXPECT_EQ(spec_outline(barn(doors("a b="), "ignoredOutputOnlySpecFields: [doors.b]")), "{doors:[{a:string}]}");
}

TEST(TerraformMapping, AnIgnoredFieldInNeitherOrBothIsAnError) {
  const auto neither = barn(doors("a"), "ignoredFields: [doors.b_c]");
  EXPECT_THAT(neither.errors, ElementsAre(HasSubstr("farm.yaml:3: FarmBarn: doors.b_c: is in ignoredFields, but nei")));
  EXPECT_THAT(neither.crds, IsEmpty());
  EXPECT_THAT(barn(strings("doors=") + "," + doors("a"), "ignoredFields: [doors]").errors,
              ElementsAre(HasSubstr("doors: is in ignoredFields, but both")));
}

TEST(TerraformMapping, FieldsFedFromElsewhereAreRemoved) {
  EXPECT_EQ(spec_outline(barn(strings("name! burn project! kept") + "," + doors("tags"),
                              R"(metadataMapping: {name: name, labels: doors.tags}, directives: [burn],
                                 containers: [{type: project, tfField: project}])")),
            "{doors:[{}] kept:string}");
}

TEST(TerraformMapping, AReferenceTakesTheFieldsPlace) {
  const auto made = barn(strings("field!") + "," + doors("lock_id!"), R"(resourceReferences: [
      {tfField: field, key: fieldRef, description: Where it stands, gvk: {kind: FarmField}},
      {tfField: doors.lock_id, key: lockIDRef, gvk: {kind: FarmLock}}])");
  EXPECT_EQ(spec_outline(made), "{doors:[{lockIDRef!:ref}] fieldRef!:ref}");
  EXPECT_EQ(schema_at(made, "spec.fieldRef").description, "Where it stands.");
  EXPECT_THAT(schema_at(made, "spec.fieldRef.name").description, HasSubstr("FarmField"));
}

TEST(TerraformMapping, AListOfNamesBecomesAListOfReferences) {
  EXPECT_EQ(spec_outline(barn("attributes: {hay_carts: {type: [set, string]}, cows: {type: [list, string]}}",
                              "resourceReferences: [{tfField: hay_carts}, {tfField: cows, key: cowRefs}]")),
            "{cowRefs:[ref] hayCarts:[ref]}");
}

TEST(TerraformMapping, AReferenceOfSeveralTypesTakesOneOfThem) {
  const auto made = barn("attributes: {owner: {type: string, required: true}, guests: {type: [list, string]}}",
                         R"(resourceReferences: [
      {tfField: owner, types: [{key: farmerRef, gvk: {kind: Farmer}}, {key: user, jsonSchemaType: string}]},
      {tfField: guests, types: [{key: cowRef, gvk: {kind: Cow}}, {key: value, jsonSchemaType: object}]}])");
  EXPECT_EQ(spec_outline(made), "{guests:[{cowRef:ref value:openobject}] owner!:{farmerRef:ref user:string}}");
  EXPECT_EQ(choices(schema_at(made, "spec.owner").one_of), "farmerRef | user");
}

TEST(TerraformMapping, AReferenceToAFieldThatTheProviderLacksIsAWarning) {
  const auto made = barn(strings("a"), "resourceReferences: [{tfField: a.b, key: bRef}]");
  EXPECT_EQ(spec_outline(made), "{a:string}");
  EXPECT_THAT(made.warnings, ElementsAre(HasSubstr("a.b: is in resourceReferences, but farm_barn has no such field")));
}

TEST(TerraformMapping, AReferenceMayNotHideAnotherField) {
  EXPECT_THAT(barn(strings("a b"), "resourceReferences: [{tfField: a, key: b}]").errors,
              ElementsAre(HasSubstr("is the name of another field")));
}

TEST(TerraformMapping, LocationsAreRequiredWhereTheIdTemplateUsesThem) {
  const auto block = strings("region zone location other");
  EXPECT_EQ(spec_outline(barn(block, "idTemplate: '{{region}}/{{zone?}}/{{other}}'")),
            "{location:string other:string region!:string zone:string}");
  EXPECT_EQ(spec_outline(barn(block, "idTemplate: '{{location}}/{{zone}}'")),
            "{location!:string other:string region:string zone!:string}");
  EXPECT_EQ(spec_outline(barn(strings("zone="), "idTemplate: '{{region}}/{{zone}}'")), "{}");
}

TEST(TerraformMapping, ResourceIdIsAddedAndOptional) {
  EXPECT_EQ(spec_outline(barn(strings("name!"), "metadataMapping: {name: name}, resourceID: {targetField: name}")),
            "{resourceID:string}");
  const auto made = barn(strings("number="), "serverGeneratedIDField: number, resourceID: {targetField: number}");
  EXPECT_THAT(schema_at(made, "spec.resourceID").description, HasSubstr("the server gave"));
  EXPECT_EQ(status_outline(made), "{number:string}");
}

TEST(TerraformMapping, AParentIsRequiredUnlessAnAnnotationCanStandIn) {
  const std::string parent = "hierarchicalReferences: [{type: project, key: projectRef}],";
  const std::string reference = "resourceReferences: [{tfField: project, key: projectRef}],";
  const std::string container = "containers: [{type: project, tfField: project}]";
  EXPECT_EQ(spec_outline(barn(strings("project"), parent + reference)), "{projectRef!:ref}");
  EXPECT_EQ(spec_outline(barn(strings("project!"), parent + reference + container)), "{projectRef:ref}");
  EXPECT_EQ(spec_outline(barn(strings("project!"), parent + container)), "{projectRef:ref}");
}

TEST(TerraformMapping, SeveralParentsExcludeEachOther) {
  const std::string parents = "hierarchicalReferences: [{type: folder, key: a}, {type: organization, key: b}],";
  const auto strict = barn("", parents);
  EXPECT_EQ(choices(schema_at(strict, "spec").one_of), "a | b");
  EXPECT_THAT(strict.crds[0].stored().schema.required, ElementsAre("spec"));
  const auto loose = barn(strings("folder"), parents + "containers: [{type: folder, tfField: folder}]");
  EXPECT_EQ(choices(schema_at(loose, "spec").one_of), "a | b | none of a | b");
  EXPECT_THAT(loose.crds[0].stored().schema.required, IsEmpty());
}

TEST(TerraformMapping, StatusFieldsWithReservedNamesAreRenamed) {
  EXPECT_EQ(status_outline(barn(strings("conditions= observed_generation= observed_state= state="))),
            "{resourceConditions:string resourceObservedGeneration:string resourceObservedState:string state:string}");
  EXPECT_THAT(barn(strings("conditions= resource_conditions=")).errors, ElementsAre(HasSubstr("resourceConditions")));
}

TEST(TerraformMapping, ObservedFieldsAreMirroredIntoTheStatus) {
  const auto made = barn(strings("a! b") + "," + doors("c! d e"), "observedFields: [a, doors.c, doors.d]");
  EXPECT_EQ(status_outline(made), "{observedState:{a:string doors:[{c:string d:string}]}}");
  EXPECT_EQ(spec_outline(made), "{a!:string b:string doors:[{c!:string d:string e:string}]}");
}

TerraformCrds two_barns(const std::string& first, const std::string& second, const std::string& first_keys = "",
                        const std::string& second_keys = "") {
  return from_terraform("a: {block: {" + first + "}}, b: {block: {" + second + "}}",
                        "{name: a, kind: Barn, " + first_keys + "}, {name: b, kind: Barn, " + second_keys + "}");
}

TEST(TerraformMerge, EntriesThatDifferByLocationalityGetALocation) {
  const auto made = two_barns(strings("size! zone! x="), strings("size! region copies! y="), "locationality: zonal",
                              "locationality: regional, idTemplate: '{{region}}'");
  EXPECT_THAT(made.crds, SizeIs(1));
  EXPECT_EQ(spec_outline(made), "{copies:string location!:string size!:string}");
  EXPECT_EQ(status_outline(made), "{x:string y:string}");
  EXPECT_THAT(schema_at(made, "spec").any_of, IsEmpty());
}

TEST(TerraformMerge, OtherEntriesGetNoneAndASpecMustSatisfyOne) {
  const auto made = two_barns(strings("a!") + "," + doors("c! d!"), strings("b!") + "," + doors("c! e"));
  EXPECT_EQ(spec_outline(made), "{a:string b:string doors:[{c!:string d:string e:string}]}");
  EXPECT_EQ(choices(schema_at(made, "spec").any_of), "a | b");
}

TEST(TerraformMerge, TheTypesOfAReferenceAddUp) {
  const auto made =
      two_barns(strings("to"), strings("to"), "resourceReferences: [{tfField: to, types: [{key: a}, {key: b}]}]",
                "resourceReferences: [{tfField: to, types: [{key: b}, {key: c}]}]");
  EXPECT_EQ(choices(schema_at(made, "spec.to").one_of), "a | b | c");
}

TEST(TerraformMerge, AFieldOfTwoTypesKeepsTheFirst) {
  const auto made = two_barns(strings("doors"), doors("a"));
  EXPECT_EQ(spec_outline(made), "{doors:string}");
  EXPECT_THAT(made.warnings, ElementsAre(HasSubstr("spec.doors: has another type")));
}

TEST(TerraformMerge, EntriesOfTwoVersionsAreAnError) {
  EXPECT_THAT(two_barns("", "", "", "version: v1").errors, ElementsAre(HasSubstr("make them agree")));
}

TEST(TerraformCrd, HasItsGroupNamesVersionAndStability) {
  const auto crd = barn("").crds.at(0);
  EXPECT_EQ(crd.group, "farm.cnrm.cloud.google.com");
  EXPECT_THAT(crd.short_names, ElementsAre("gcpfarmbarn", "gcpfarmbarns"));
  EXPECT_EQ(crd.stored().name, "v1beta1");
  EXPECT_THAT(crd.labels, Contains(Pair("cnrm.cloud.google.com/stability-level", "stable")));
  const auto alpha = barn("", "version: v1alpha1").crds.at(0);
  EXPECT_EQ(alpha.stored().name, "v1alpha1");
  EXPECT_THAT(alpha.labels, Contains(Pair("cnrm.cloud.google.com/stability-level", "alpha")));
  for (const auto& [kind, plural] : {std::pair("Pony", "ponies"), {"Tray", "trays"}, {"Fox", "foxes"}}) {
    EXPECT_EQ(from_terraform("a: {block: {}}", fmt::format("{{name: a, kind: {}}}", kind)).crds.at(0).plural, plural);
  }
}

TEST(TerraformCrd, AKindInPromotionServesBothVersions) {
  const auto crd = barn("", "v1alpha1ToV1beta1: true, storageVersion: v1alpha1").crds.at(0);
  EXPECT_THAT(crd.versions, SizeIs(2));
  EXPECT_EQ(crd.stored().name, "v1alpha1");
}

TEST(TerraformCrd, AnEntryThatTheProviderLacksIsSkippedUnlessAskedFor) {
  const std::string entries = "{name: a, kind: Barn}, {name: b, kind: Silo}, {name: a, kind: Pond, direct: true}";
  const auto all = from_terraform("a: {block: {}}", entries);
  EXPECT_THAT(all.crds, SizeIs(1));
  EXPECT_THAT(all.warnings, ElementsAre(HasSubstr("Pond: skipped"), HasSubstr("Silo: skipped")));
  EXPECT_THAT(all.errors, IsEmpty());
  const auto named = from_terraform("a: {block: {}}", entries, {"Silo", "barn", "Bran"});
  EXPECT_THAT(named.crds, SizeIs(1));
  EXPECT_THAT(named.errors,
              ElementsAre(HasSubstr("no mapping has the kind \"Bran\""), HasSubstr("farm.json has no resource \"b\"")));
}

TEST(TerraformCrd, AnErrorLosesOnlyItsOwnKind) {
  const auto made = from_terraform("a: {block: {}}, b: {block: 1}", R"({name: a, kind: Barn}, {name: b, kind: Silo},
      {name: a, kind: Pond, directives: 1}, {name: a, kind: Pond}, {name: a, kind: Shed, ignoredFields: [x]}, 7)");
  EXPECT_THAT(made.errors, SizeIs(4));
  EXPECT_THAT(made.crds, ElementsAre(testing::Field(&Crd::kind, "Barn")));
}

TEST(ServiceMapping, AFaultInAnEntryNamesItsLineAndPath) {
  for (const auto& [keys, fault] : std::map<std::string, std::string>{
           {"ignoredFields: a", "ignoredFields: must be a list"},
           {"directives: [{}]", "directives[0]: must be the name of a field"},
           {"locationality: near", "locationality: \"near\" must be one of"},
           {"metadataMapping: name", "metadataMapping: must be an object"},
           {"version: V1", "version: \"V1\" must be in lower case"},
           {"containers: [{type: project}]", "containers[0].tfField: is required"},
           {"resourceReferences: [{key: a}]", "resourceReferences[0].tfField: is required"},
           {"resourceReferences: [{tfField: a, types: [{}]}]", "resourceReferences[0].types[0].key: is required"}}) {
    EXPECT_THAT(barn("", "\n" + keys).errors, ElementsAre(HasSubstr("farm.yaml:4: spec.resources[0]." + fault)));
  }
}

TEST(ServiceMapping, AMisspeltKeyIsAWarning) {
  EXPECT_THAT(barn("", "ignoreFields: [a], skipImport: true").warnings,
              ElementsAre(HasSubstr("did you mean \"ignoredFields\"")));
}

TEST(ServiceMapping, AFaultOutsideTheEntriesFailsTheMapping) {
  const auto error = [](const std::string& text) { return read_service_mapping(read_yaml(text, "m")->at(0)).error(); };
  EXPECT_EQ(error("kind: Pod"), "m:1: kind: must be ServiceMapping");
  EXPECT_EQ(error("kind: ServiceMapping\nspec: {name: A, resources: []}"), "m:2: spec.version: is required");
  EXPECT_THAT(error("kind: ServiceMapping\nmetadata: {name: A..b}\nspec: {name: A, version: v1, resources: []}"),
              HasSubstr("m:2: metadata.name"));
}

}  // namespace
}  // namespace kedge

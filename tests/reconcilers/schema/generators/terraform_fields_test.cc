#include "tests/reconcilers/schema/generators/terraform_fixture.h"

namespace kedge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(TerraformFields, InputsGoToTheSpecAndOutputsToTheStatus) {
  const auto made = barn(R"(attributes: {a: {type: string, required: true}, b: {type: bool, optional: true},
      c: {type: string, optional: true, computed: true}, d: {type: string, computed: true}})");
  EXPECT_EQ(spec_outline(made), "{a!:string b:boolean c:string}");
  EXPECT_EQ(status_outline(made), "{d:string}");
  EXPECT_THAT(made.crds[0].stored().schema.required, ElementsAre("spec"));
  EXPECT_THAT(made.warnings, IsEmpty());
}

TEST(TerraformFields, IdAndTimeoutsAreLeftOutAtTheTopOnly) {
  const auto made = barn(R"(attributes: {id: {type: string, optional: true, computed: true}},
      block_types: {timeouts: {nesting_mode: single, block: {}},
                    door: {nesting_mode: single, block: {attributes: {id: {type: string, optional: true}}}}})");
  EXPECT_EQ(spec_outline(made), "{door:{id:string}}");
  EXPECT_EQ(status_outline(barn("attributes: {id: {type: string, computed: true}}")), "{}");
}

TEST(TerraformFields, ANestedOutputStaysWithItsBlock) {
  EXPECT_EQ(spec_outline(barn(R"(block_types: {door: {nesting_mode: single, block: {attributes: {
                key: {type: string, computed: true, sensitive: true}}}}})")),
            "{door:{key:string}}");
}

TEST(TerraformFields, NamesBecomeLowerCamelCase) {
  EXPECT_EQ(spec_outline(barn("attributes: {ipv4_cidr_url: {type: [object, {tag_8021q: string}]}}")),
            "{ipv4CidrUrl:{tag8021q:string}}");
  EXPECT_THAT(barn("attributes: {a_1: {type: string}, a1: {type: string}}").errors,
              ElementsAre(HasSubstr("a1: another field is also named")));
}

TEST(TerraformFields, ABlockOfAtMostOneItemIsAnObject) {
  const auto made = barn(R"(block_types: {
      a: {nesting_mode: list, max_items: 1, block: {}}, b: {nesting_mode: set, min_items: 1, max_items: 1, block: {}},
      c: {nesting_mode: single, block: {}}, d: {nesting_mode: group, block: {}}, e: {nesting_mode: map, block: {}},
      f: {nesting_mode: list, min_items: 2, max_items: 3, block: {}}, g: {nesting_mode: set, block: {}}})");
  EXPECT_EQ(spec_outline(made), "{a:{} b!:{} c:{} d:{} e:<{}> f!:[{}] g:[{}]}");
  EXPECT_EQ(schema_at(made, "spec.f").min_items, 2);
  EXPECT_EQ(schema_at(made, "spec.f").max_items, 3);
  EXPECT_EQ(schema_at(made, "spec.b").max_items, std::nullopt);
}

TEST(TerraformFields, SetsBecomeArraysAndMapsKeepTheirValueType) {
  EXPECT_EQ(spec_outline(barn(R"(attributes: {a: {type: [set, string]}, b: {type: [map, bool]},
                c: {type: [map, [list, number]]}, d: {type: [set, [object, {e_f: [map, string]}]]}})")),
            "{a:[string] b:<boolean> c:<[integer]> d:[{eF:<string>}]}");
}

TEST(TerraformFields, WhatHasNoOneTypeIsLeftOpen) {
  const auto made = barn(R"(attributes: {a: {type: dynamic}, b: {type: [map, dynamic]},
      c: {type: [tuple, [string, bool]]}, d: {type: [tuple, [bool, bool]]}, e: {type: [tuple, []]}})");
  EXPECT_EQ(spec_outline(made), "{a:open b:<open> c:[open] d:[boolean] e:[open]}");
  EXPECT_EQ(schema_at(made, "spec.c").max_items, 2);
}

TEST(TerraformFields, NestedTypesAreReadLikeBlocks) {
  const auto made = barn(R"(attributes: {
      a: {required: true, nested_type: {nesting_mode: single, attributes: {x: {type: string, required: true}}}},
      b: {optional: true, nested_type: {nesting_mode: map, attributes: {x: {type: string, sensitive: true}}}},
      c: {computed: true, nested_type: {nesting_mode: set, attributes: {x: {type: string, required: true}}}}})");
  EXPECT_EQ(spec_outline(made), "{a!:{x!:string} b:<{x:secret}>}");
  EXPECT_EQ(status_outline(made), "{c:[{x:string}]}");
}

TEST(TerraformFields, ANumberIsWholeUnlessItsNameOrProseSaysOtherwise) {
  EXPECT_EQ(spec_outline(barn(R"(attributes: {a: {type: number, description: "Over HTTP/1.1 or HTTP/1.0"},
                b: {type: number, description: "From 0.0 to 1.0"}, fill_ratio: {type: [list, number]},
                duration: {type: number}})")),
            "{a:integer b:number duration:integer fillRatio:[number]}");
}

TEST(TerraformFields, ASensitiveStringThatTheUserSetsMayComeFromASecret) {
  const auto made = barn(R"(attributes: {a: {type: string, required: true, sensitive: true, description: Code},
      b: {type: string, computed: true, sensitive: true}, c: {type: [map, string], optional: true, sensitive: true}},
      block_types: {d: {nesting_mode: list, block: {attributes: {e: {type: string, sensitive: true}}}}})");
  EXPECT_EQ(spec_outline(made), "{a!:secret c:<string> d:[{e:secret}]}");
  EXPECT_EQ(status_outline(made), "{b:string}");
  EXPECT_EQ(outline(schema_at(made, "spec.a.valueFrom")), "{secretKeyRef:{key!:string name!:string}}");
  EXPECT_EQ(schema_at(made, "spec.a").description, "Code.");
}

std::string described(const std::string& keys) {
  return schema_at(barn("attributes: {a: {type: string, " + keys + "}}"), "spec.a").description;
}

TEST(TerraformDescriptions, EndInAFullStop) {
  EXPECT_EQ(described(R"(description: "Its colour \n")"), "Its colour.");
  EXPECT_EQ(described("description: Its colour."), "Its colour.");
  EXPECT_EQ(described(""), "");
}

TEST(TerraformDescriptions, SayWhenAFieldIsDeprecated) {
  EXPECT_EQ(described("description: Its colour, deprecated: true"), "DEPRECATED. Its colour.");
  EXPECT_EQ(described("deprecated: true, deprecation_message: Use b"), "DEPRECATED. Use b.");
  const auto made = barn("block_types: {a: {nesting_mode: list, block: {description: Doors, deprecated: true}}}");
  EXPECT_EQ(schema_at(made, "spec.a").description, "DEPRECATED. Doors.");
}

TEST(TerraformDescriptions, AreDroppedWhereTheySpeakOfTerraformButForADeprecation) {
  EXPECT_EQ(described("description: Run terraform apply twice"), "");
  EXPECT_EQ(described("description: Terraform paints it, deprecated: true"), "DEPRECATED.");
  EXPECT_EQ(described("description: Deprecated. Terraform will drop it"), "DEPRECATED.");
}

TEST(TerraformDescriptions, TakeImmutabilityFromOurOwnKind) {
  const auto made = [](const std::string& service) {
    return from_terraform(R"(sub: {block: {attributes: {filter: {type: string, description: Which},
                                 ack_deadline_seconds: {type: number, description: Such as 10.0}}}})",
                          "{name: sub, kind: PubSubSubscription}", {}, service);
  };
  EXPECT_EQ(schema_at(made("PubSub"), "spec.filter").description, "Immutable. Which.");
  EXPECT_EQ(schema_at(made("PubSub"), "spec.ackDeadlineSeconds").description, "Such as 10.0.");
  EXPECT_EQ(spec_outline(made("PubSub")), "{ackDeadlineSeconds:integer filter:string}");
  EXPECT_EQ(schema_at(made("Farm"), "spec.filter").description, "Which.");
}

TEST(ProviderSchemas, AFaultInAResourceNamesItsPath) {
  for (const auto& [block, place] : std::map<std::string, std::string>{
           {"attributes: []", "attributes: must be an object"},
           {"attributes: {a: 1}", "attributes.a: must be an object"},
           {"attributes: {a: {}}", "attributes.a: needs a `type`"},
           {"attributes: {a: {type: text}}", "attributes.a.type: must be"},
           {"attributes: {a: {type: [list]}}", "attributes.a.type: must be"},
           {"attributes: {a: {type: [map, [object, {b: 1}]]}}", "attributes.a.type[1][1].b: must be"},
           {"attributes: {a: {type: bool, required: 1}}", "attributes.a.required: must be true or false"},
           {"block_types: {a: {nesting_mode: list}}", "block_types.a.block: is required"},
           {"block_types: {a: {nesting_mode: heap, block: {}}}", "block_types.a.nesting_mode: must be"},
           {"block_types: {a: {nesting_mode: set, max_items: -1, block: {}}}", "block_types.a.max_items: must not"}}) {
    EXPECT_THAT(barn(block).errors,
                ElementsAre(HasSubstr("farm.json: provider_schemas.farm.resource_schemas.farm_barn.block." + place)));
  }
}

TEST(ProviderSchemas, AFaultInTheFileNamesItsPlace) {
  const auto error = [](const std::string& text) { return ProviderSchemas::read(text, "f").error(); };
  EXPECT_THAT(error("{\n  \"a\": ?}"), HasSubstr("f:2:8: not valid JSON"));
  EXPECT_THAT(error("[]"), HasSubstr("f: provider_schemas: must be an object"));
  EXPECT_THAT(error(R"({"provider_schemas": {"p": {"resource_schemas": 1}}})"), HasSubstr("p.resource_schemas: must"));
  EXPECT_THAT(error(std::string(100'000, '[')), HasSubstr("nested deeper than 512 levels"));
}

TEST(ProviderSchemas, DeepFieldsAreCutSoThatTheCrdCanBeReadBack) {
  std::string block = "{}";
  for (int i = 0; i < 100; ++i) {
    block.insert(0, R"({"attributes": {"s": {"type": "string", "sensitive": true}},
                "block_types": {"a": {"nesting_mode": "list", "block": )");
    block += "}}}";
  }
  const auto providers = ProviderSchemas::read(
      R"({"provider_schemas": {"p": {"resource_schemas": {"r": {"block": )" + block + "}}}}}", "f");
  const auto made = terraform_crds(
      providers.value(), {{.group = "a.example", .version = "v1", .kind = "Deep", .resource = "r"}}, {}, Catalog());
  EXPECT_THAT(made.warnings, ElementsAre(HasSubstr("deeper than 16 levels")));
  std::string path = "spec";
  for (std::size_t i = 0; i < kTerraformDepth; ++i) path += ".a";
  EXPECT_EQ(outline(schema_at(made, path)), "[open]");
  EXPECT_TRUE(read_yaml(write_yaml(to_json(made.crds[0])), "crd.yaml").has_value());
}

TEST(ProviderSchemas, AResourceComesFromTheProviderThatItsNameImplies) {
  const auto providers = ProviderSchemas::read(R"({"provider_schemas": {"x/empty": {},
      "a/farm-beta": {"resource_schemas": {"farm_barn": {"block": {"description": "beta"}}, "farm_silo": {}}},
      "b/farm": {"resource_schemas": {"farm_barn": {"block": {"description": "plain"}}}}}})",
                                               "f");
  std::vector<std::string> warnings;
  EXPECT_EQ(providers.value().resource("farm_barn", warnings).value().description, "plain");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("farm-beta")));
  EXPECT_TRUE(providers->has("farm_silo"));
  EXPECT_FALSE(providers->has("farm_pond"));
}

}  // namespace
}  // namespace kedge

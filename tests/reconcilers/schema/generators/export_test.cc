#include <gmock/gmock.h>
#include <re2/re2.h>

#include "reconcilers/schema/export/json_schema.h"
#include "reconcilers/schema/export/kind_crd.h"
#include "reconcilers/schema/export/pages.h"
#include "reconcilers/schema/export/texts.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kLamp = R"(
  kind: "Lamp" group: "lights.example.com" plural: "lamps" versions: ["v1", "v1beta1"] nature: REPLACEABLE
  api {
    host: "lights.googleapis.com" base_path: "/v1/" name: "projects/{project}/rooms/{room}/lamps/{id}"
    id_pattern: "[a-z]{3,9}"
    get { verb: "GET" path: "{name}" }
    create { verb: "PUT" path: "{name}" }
    update { verb: "POST" path: "{name}:dim" fields: "light.watts" }
    update { verb: "PATCH" path: "{name}" }
    fields { name: "socket" immutable: true values: ["E14", "E27"] }
    fields { name: "light" type: OBJECT fields { name: "watts" type: INT32 default: "40" } }
    fields { name: "topic" }
    fields { name: "switch" }
    fields { name: "maker" }
    fields { name: "code" sensitive: true write_only: true }
    fields { name: "bulbs" type: OBJECT shape: SET key: "slot" fields { name: "slot" immutable: true } }
    fields { name: "hours" type: INT64 output_only: true }
    fields { name: "meter" type: OBJECT output_only: true fields { name: "joules" type: INT64 } }
  }
  spec { name: "room" parameter: "room" required: true }
  spec { name: "socket" }
  spec { name: "power" api: "light.watts" risk { harm: DOWNTIME when: ON_DECREASE } }
  spec { name: "topicRef" api: "topic" reference { kind: "PubSubTopic" format: "projects/{project}/topics/{topic}" } }
  spec { name: "switchRef" api: "switch" reference { kind: "Switch" format: "switches/{switch}" accepts: "{switch}" } }
  spec { name: "makerRef" api: "maker" reference { format: "{path*}" } }
  spec { name: "code" }
  spec { name: "bulbs" fields { name: "slot" } }
  spec { name: "shade" refused: "it is <b>not</b> a | lamp" }
  status { name: "observedState.hours" api: "hours" }
  status { name: "observedState.meter" api: "meter" }
)";

class Export : public testing::Test {
 protected:
  const Schema& at(std::string_view dotted) const {
    const auto* schema = &crd.stored().schema;
    for (const auto& name : split(dotted, '.')) {
      schema = &(schema->each.empty() ? *schema : schema->each.front()).properties.at(name);
    }
    return *schema;
  }

  json::object explained(std::string_view path) const { return to_json(*find_explanation(lamp, path).value()); }

  std::unique_ptr<const Kind> kind = Kind::compile(parse_kind_file(kLamp).value()).value();
  Crd crd = crd_of(*kind);
  Explanation lamp = explain(crd, kind.get());
};

TEST_F(Export, ServesEachVersionAndStoresTheFirst) {
  EXPECT_EQ(crd.versions.size(), 2);
  EXPECT_EQ(crd.stored().name, "v1");
  EXPECT_THAT(at("spec").required, ElementsAre("room"));
  EXPECT_EQ(at("spec.resourceID").pattern, "^([a-z]{3,9})$");
}

TEST_F(Export, AReferenceTakesANameOnlyOfAKindThatThereIs) {
  EXPECT_EQ(at("spec.topicRef").one_of.size(), 2);
  EXPECT_THAT(at("spec.switchRef").required, ElementsAre("external"));
  EXPECT_EQ(at("spec.switchRef.name").none_of.size(), 1);

  Catalog catalog;
  auto file = kind->file();
  file.set_kind("Switch");
  ASSERT_TRUE(catalog.add(file));
  crd = crd_of(*kind, catalog);
  EXPECT_EQ(at("spec.switchRef").one_of.size(), 2);
}

TEST_F(Export, ThePatternOfAReferenceTakesWhatItsFieldParses) {
  for (const auto* name : {"topicRef", "switchRef", "makerRef"}) {
    const auto& field = *kind->spec().child(name);
    const auto schema = external_schema(field);
    for (const auto* text : {"projects/p/topics/t", "//pubsub.googleapis.com/projects/p/topics/t", "t", "switches/a",
                             "projects/p/topics/..", "projects/p/topics/a b", "https://host/switches/a", "-", ""}) {
      const auto matches = [&](const Schema& part) { return RE2::PartialMatch(text, part.pattern); };
      EXPECT_EQ(matches(schema) && std::ranges::none_of(schema.none_of, matches),
                field.parse_reference(text).has_value())
          << name << " " << text;
    }
  }
}

TEST_F(Export, AKeyIsRequiredAndAnImmutableScalarHasARuleOutsideLists) {
  EXPECT_THAT(at("spec.bulbs").list_keys, ElementsAre("slot"));
  EXPECT_THAT(at("spec.bulbs").each.front().required, ElementsAre("slot"));
  EXPECT_EQ(at("spec.socket").rules.at(0).expression, "self == oldSelf");
  EXPECT_TRUE(at("spec.bulbs.slot").rules.empty());
  EXPECT_TRUE(at("spec.power").rules.empty());
}

TEST_F(Export, StatusHasTheTypesThatTheDaemonGives) {
  EXPECT_EQ(at("status.observedState.hours").type, Schema::Type::kInteger);
  EXPECT_EQ(at("status.observedState.meter.joules").type, Schema::Type::kString);
  EXPECT_TRUE(at("status.observedState.meter").keeps_unknown);
}

TEST_F(Export, ExplainsAFieldWithItsCalls) {
  const auto power = explained("power");
  EXPECT_EQ(text_at(power, "apiField"), "light.watts");
  EXPECT_EQ(to_text(power.at("behaviour")),
            R"({"default":40,"risk":{"harm":"downtime","when":"on_decrease"},"onRemoval":"reset"})");
  EXPECT_THAT(to_text(power.at("calls")), HasSubstr("POST https://lights.googleapis.com/v1/{name}:dim"));
  EXPECT_THAT(to_text(explained("spec.topicRef").at("calls")), HasSubstr("PATCH "));
  EXPECT_EQ(explained("spec.bulbs[slot=a.b].slot").at("calls").as_array().size(), 1);
  EXPECT_EQ(text_at(explained("spec.code"), "type"), "secret");
}

TEST_F(Export, AWrongPathGetsAdvice) {
  EXPECT_EQ(find_explanation(lamp, "spec.powr").error(), R"(Lamp.spec has no field "powr"; did you mean "power"?)");
  EXPECT_THAT(find_explanation(lamp, "sepc").error(), HasSubstr(R"(did you mean "spec"?)"));
  EXPECT_THAT(find_explanation(lamp, "joules").error(), HasSubstr("status.observedState.meter.joules"));
  EXPECT_THAT(find_explanation(lamp, "power.x").error(), HasSubstr("its type is integer"));
}

TEST_F(Export, WordsOfAKindFileStayTextInAPage) {
  EXPECT_THAT(reference_page(crd, lamp), HasSubstr(R"(Refused: it is \<b>not\</b> a \| lamp.)"));
}

TEST_F(Export, JsonSchemaHasNoKeywordOfKubernetes) {
  auto& spec = *crd.versions.front().schema.property("spec");
  spec.properties["format"] = {
      .type = Schema::Type::kNumber, .nullable = true, .minimum = 0, .exclusive_minimum = true};
  spec.properties["port"] = {.int_or_string = true};
  const auto schema = json_schema_of(crd, crd.stored());
  EXPECT_THAT(to_text(schema), testing::Not(HasSubstr("x-kubernetes")));
  const auto& fields = object_of(find(schema, "properties.spec.properties"));
  EXPECT_EQ(to_text(fields.at("format")), R"({"exclusiveMinimum":0,"minimum":0,"type":["number","null"]})");
  EXPECT_EQ(to_text(fields.at("port")), R"({"type":["integer","string"]})");
}

TEST_F(Export, JsonSchemaPicksByVersionOnlyWhereVersionsDiffer) {
  EXPECT_FALSE(json_schema_of(std::span(&crd, 1)).contains("allOf"));
  crd.versions.back().schema.property("spec")->properties.erase("power");
  EXPECT_EQ(json_schema_of(std::span(&crd, 1)).at("allOf").as_array().size(), 2);
}

TEST(BuiltinCrds, ReadBackAsTheyWereWritten) {
  const Catalog catalog;
  for (const auto& name : catalog.names()) {
    const auto written = to_json(crd_of(*catalog.find(name), catalog));
    EXPECT_EQ(to_json(read_crd(read_yaml(write_yaml(written), name)->at(0)).value()), written) << name;
  }
}

}  // namespace
}  // namespace kedge

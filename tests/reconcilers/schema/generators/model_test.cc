#include <gmock/gmock.h>

#include "reconcilers/schema/model/conventions.h"

namespace kedge {
namespace {

std::expected<Crd, std::string> crd_in(const std::string& yaml) { return read_crd(read_yaml(yaml, "crd.yaml")->at(0)); }

Crd gadget() {
  auto size = Schema::of(Schema::Type::kInteger);
  size.minimum = 1;
  size.default_value = 3;
  size.rules = {{"self >= oldSelf", "it only grows"}};
  auto spec = Schema::of(Schema::Type::kObject);
  spec.properties = {{"size", size},
                     {"keyRef", reference_schema("Key")},
                     {"passwords", Schema::map_of(Schema::list_of(sensitive_schema()))}};
  spec.required = {"size"};
  return {
      .group = "example.com",
      .kind = "Gadget",
      .plural = "gadgets",
      .labels = {{"team", "a"}},
      .versions = {
          {.name = "v1", .storage = true, .columns = ready_columns(), .schema = object_schema(spec, status_schema())}}};
}

TEST(Model, ACrdReadsBackAsItWasWritten) {
  const auto text = write_yaml(to_json(gadget()));
  const auto again = crd_in(text);
  ASSERT_TRUE(again) << again.error();
  EXPECT_EQ(write_yaml(to_json(*again)), text);
  EXPECT_EQ(again->stored().schema.property("spec")->property("size")->minimum, 1);
  EXPECT_TRUE(again->stored().schema.property("spec")->property("passwords")->is_map());
}

TEST(Model, AnErrorNamesThePlace) {
  auto text = write_yaml(to_json(gadget()));
  text.replace(text.find("minimum: 1"), 7, "minimun");
  EXPECT_THAT(crd_in(text).error(),
              testing::MatchesRegex("crd.yaml:[0-9]+: .*spec.properties.size.minimun: .* no such keyword"));
}

}  // namespace
}  // namespace kedge

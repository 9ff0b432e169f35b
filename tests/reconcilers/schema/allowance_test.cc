#include "reconcilers/schema/allowance.h"

#include <gmock/gmock.h>

namespace kedge {
namespace {

TEST(Allowance, ValuesAreCountedWithoutParsing) {
  for (const auto& [text, values] : std::vector<std::pair<std::string, std::size_t>>{
           {"[1]", 2}, {"[[], { }, [[1, 2]]]", 7}, {R"({"a,[": "\",{", "b": ["\\", 1]})", 5}}) {
    EXPECT_FALSE(has_more_values(text, values)) << text;
    EXPECT_TRUE(has_more_values(text, values - 1)) << text;
  }
}

TEST(Allowance, CountsObjectsAcrossFilesAndValuesWithinEach) {
  Allowance allowance{.most_objects = 4, .most_object_values = 5};
  EXPECT_TRUE(read_manifests("kind: List\nitems: [{a: [1, 2]}, {a: [1, 2, 3]}]\n---\n---\na: 1", "a.yaml", allowance));
  EXPECT_TRUE(read_manifests("[{}]", "b.json", allowance));
  EXPECT_FALSE(allowance.is_spent());
  EXPECT_THAT(read_manifests("a: 1", "c.yaml", allowance).error(), testing::HasSubstr("more than 4 objects"));
  EXPECT_TRUE(allowance.is_spent());

  allowance.objects = 0;
  EXPECT_EQ(read_manifests("a: [1, 2, 3, 4, 5, 6]", "d.yaml", allowance).error(),
            "d.yaml:1: the object has more than 5 values");
}

TEST(Allowance, CountsAStreamOfObjectsBeforeItParsesThem) {
  const auto read = [](const std::string& text) {
    Allowance allowance{.most_objects = 2};
    return read_manifests(text, "a.yaml", allowance);
  };
  EXPECT_TRUE(read("---\nkind: A\n---\n# nothing\n---\nkind: B\ntext: |\n  ---\n  kind: C\n---\n"));
  EXPECT_EQ(read("kind: [\r\n---\r\nkind: B\n--- # last\nkind: C\n").error(),
            "a.yaml:5: there are more than 2 objects; give them in parts");
}

}  // namespace
}  // namespace kedge

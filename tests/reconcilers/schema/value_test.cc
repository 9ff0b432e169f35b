#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/name_template.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"
#include "tests/reconcilers/schema/widget.h"

namespace kedge {
namespace {

pb::ApiField api_field(const std::string& text) {
  pb::ApiField field;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &field)) << text;
  return field;
}

TEST(NameTemplate, AHoleTakesOneSegment) {
  const NameTemplate name("projects/{project}/topics/{id}");
  EXPECT_THAT(name.parameters(), testing::ElementsAre("project", "id"));
  EXPECT_EQ(name.match("projects/a.com:p/topics/t%+"), (Parameters{{"project", "a.com:p"}, {"id", "t%+"}}));
  for (const std::string id : {"", "a/b", ".", "..", "-", "a b", "a\n", "a\x7F"}) {
    EXPECT_FALSE(name.match("projects/p/topics/" + id)) << id;
  }
  EXPECT_FALSE(name.match("v1/projects/p/topics/t"));
  EXPECT_FALSE(NameTemplate("{a}.{b}").match("axb"));
}

TEST(NameTemplate, ValuesAreEscapedInUrlsOnly) {
  const Parameters values = {{"name", "projects/p/topics/a+b%2F?#"}, {"id", "a/b&c=é {name}"}};
  EXPECT_EQ(expand("{id}/{missing}", values), "a/b&c=é {name}/{missing}");
  EXPECT_EQ(expand_url("{name}:commit?id={id}", values),
            "projects/p/topics/a%2Bb%252F%3F%23:commit?id=a%2Fb%26c%3D%C3%A9%20%7Bname%7D");
  EXPECT_EQ(escape_for_url("aZ0-._~,"), "aZ0-._~%2C");
}

TEST(NameTemplate, LinksLoseTheirService) {
  EXPECT_EQ(relative_name("https://www.googleapis.com/compute/v1/projects/p/zones/z"), "projects/p/zones/z");
  EXPECT_EQ(relative_name("//cloudresourcemanager.googleapis.com/folders/1"), "folders/1");
  EXPECT_EQ(relative_name("//logging.googleapis.com/folders/1/sinks/projects/x"), "folders/1/sinks/projects/x");
  EXPECT_EQ(relative_name("a/projects/p"), "a/projects/p");
}

TEST(Path, IsReadAsItIsWritten) {
  for (const auto& text :
       {child_path("spec", "a-b_c"), child_path("metadata.labels", "a.b/c"), child_path("m", "\"],\n\\é"),
        child_path("m", ""), item_path("spec.c", "id", "a,b") + ".zone"}) {
    const auto paths = parse_paths(text);
    ASSERT_TRUE(paths && paths->size() == 1) << text;
    EXPECT_EQ(to_text(paths->front()), text);
  }
  EXPECT_EQ(child_path("metadata.labels", "a.b"), R"(metadata.labels["a.b"])");
  EXPECT_EQ(parse_paths(" a.b ,c\r\n  d,\n").value().size(), 3);
  for (const auto* text : {"a.", ".a", "a..b", "a b", "a[0]", "a[\"b]", "a[b=]", "a.*"}) {
    EXPECT_FALSE(parse_paths(text)) << text;
  }
}

TEST(Path, CoversWholeStepsOnly) {
  for (const auto* path : {"spec.a", "spec.a.b", "spec.a[id=1]"}) EXPECT_TRUE(covers("spec.a", path)) << path;
  for (const auto* path : {"spec", "spec.ab", "spec.b.a"}) EXPECT_FALSE(covers("spec.a", path)) << path;
}

TEST(Meaning, SpellingsAreComparedByWhatTheyMean) {
  struct Pair {
    std::string field;
    std::string_view one, other;  // JSON, or "" for absent
    bool same;
  };
  const std::vector<Pair> pairs = {
      {"type: INT64", "50", R"("50")", true},
      {"type: INT64", R"("0")", "", true},
      {"type: INT64", "9007199254740993", R"("9007199254740992")", false},
      {"type: NUMBER", "2", "2.0", true},
      {"type: BOOL", "false", "", true},
      {"type: BOOL", "true", "", false},
      {"type: BOOL default: 'true'", "false", "", false},
      {"type: BOOL default: 'true'", "true", "null", true},
      {"type: INT32 default: '10'", "0", "", false},
      {"type: INT32 default: '10' zero_is_default: true", "0", "10", true},
      {"type: DURATION", R"("600s")", R"("600.000s")", true},
      {"type: DURATION", R"("0.5s")", R"("0.05s")", false},
      {R"(type: DURATION default: '"10s"')", R"("")", R"("10s")", true},
      {R"(type: DURATION default: '"10s"')", R"("0s")", "", false},
      {"type: TIMESTAMP", R"("2030-01-31T13:00:00+01:00")", R"("2030-01-31T12:00:00.000Z")", true},
      {"values: 'A'", R"("TYPE_UNSPECIFIED")", "", true},
      {"", R"("TYPE_UNSPECIFIED")", "", false},
      {"", R"("")", "", true},
      {"", R"("50")", R"("050")", false},
      {"", R"("US")", R"("us")", false},
      {"ignore_case: true", R"("US")", R"("us")", true},
  };
  for (const auto& pair : pairs) {
    const auto meaning = [&](std::string_view text) {
      if (text.empty()) return meaning_of(api_field(pair.field), nullptr);
      const auto value = parse_json(text).value();
      return meaning_of(api_field(pair.field), &value);
    };
    EXPECT_EQ(meaning(pair.one) == meaning(pair.other), pair.same)
        << pair.field << " " << pair.one << " " << pair.other;
  }
}

TEST(Meaning, MalformedDurationsAndTimesHaveNone) {
  EXPECT_EQ(normal_duration("01.50s"), "1.500s");
  for (const auto* text : {"", "s", "10", "10m", "-1s", "1.s", "1e3s", " 1s", "999999999999999999999s"}) {
    EXPECT_FALSE(normal_duration(text)) << text;
  }
  for (const auto* text : {"", "2030-02-30T00:00:00Z", "2030-01-31T12:00:00", "2030-01-31T12:00:00Zx"}) {
    EXPECT_FALSE(normal_timestamp(text)) << text;
  }
}

TEST(Meaning, ScalarsCrossTheWire) {
  EXPECT_EQ(to_text(to_wire(api_field("type: INT64"), 0)), R"("0")");
  EXPECT_EQ(to_text(to_wire(api_field("type: INT32"), 0)), "0");
  EXPECT_EQ(to_text(to_wire(api_field(""), "")), R"("")");
  EXPECT_EQ(to_text(to_wire(api_field("type: DURATION"), "")), "null");
  EXPECT_EQ(to_text(from_wire(api_field("type: INT64"), "50")), "50");
  EXPECT_EQ(to_text(from_wire(api_field(""), "50")), R"("50")");
  EXPECT_EQ(to_text(from_wire(api_field("sensitive: true"), "hunter2")), quote(kSensitive));
  const json::value no_time("0.0s");
  EXPECT_TRUE(is_zero(api_field(R"(type: DURATION default: '"10s"')"), &no_time));
}

TEST(Meaning, TheWritablePartDropsOutputsAndKeepsNewFields) {
  const auto live = parse_object(R"({"state": "UP", "newer": 1, "parts": [{"id": "a", "serial": "7"}]})").value();
  EXPECT_EQ(canonical(writable_part(catalog_with_widget().find("Widget")->api().fields(), live)),
            R"({"newer":1,"parts":[{"id":"a"}]})");
}

TEST(Json, WhatIsMissingNullOrOfAnotherTypeIsAbsent) {
  auto object = parse_object(R"({"b": {"c": "x", "d": null}, "a": 1})").value();
  EXPECT_EQ(text_at(object, "b.c"), "x");
  for (const auto* path : {"b.d", "b.e", "a.b", "b.c.d", ""}) EXPECT_EQ(find(object, path), nullptr) << path;
  put(object, split("a.b", '.'), 2);
  erase(object, split("b.c", '.'));
  erase(object, split("x.y", '.'));
  EXPECT_EQ(canonical(object), R"({"a":{"b":2},"b":{"d":null}})");
  EXPECT_FALSE(parse_object("[]"));
}

TEST(Text, OnlyALikelySlipGetsASuggestion) {
  const std::vector<std::string> names = {"name", "namespace", "slotCapacity", "topicRef"};
  EXPECT_EQ(nearest("nmae", names), "name");
  EXPECT_EQ(nearest("SLOT_CAPACITY", names), "slotCapacity");
  EXPECT_EQ(nearest("topic", names), "topicRef");
  EXPECT_EQ(nearest("zone", names), "");
}

TEST(Text, IsMadeSafeToShow) {
  EXPECT_EQ(printable("a\n\x1B[2J\xC2\x9Bé"), R"(a\n\u001b[2J\u009bé)");
  EXPECT_EQ(quote(std::string(119, 'a') + "é"), "\"" + std::string(119, 'a') + "\"...");
}

TEST(Text, EncodingsAreStable) {
  EXPECT_EQ(from_base64("a2Vk\nZ2U="), "kedge");
  EXPECT_EQ(to_base64("kedge"), "a2VkZ2U=");
  for (const auto* text : {"a2VkZ2U", "a2VkZ2U=x", "a 2"}) EXPECT_FALSE(from_base64(text)) << text;
  // From `printf kedge | b2sum -l 128`.
  EXPECT_EQ(to_hex(digest("kedge")), "3efb4e27da801be8ee37c4486de28d47");
  EXPECT_THAT(uuid_from("a"), testing::MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}"));
  EXPECT_NE(uuid_from("a"), uuid_from("b"));
}

}  // namespace
}  // namespace kedge

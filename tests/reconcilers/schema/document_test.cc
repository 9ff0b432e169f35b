#include "reconcilers/schema/document.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

// The documents as a JSON array, or the error.
std::string reading_of(std::string_view text, const std::string& file = "m.yaml") {
  const auto documents = read_manifests(text, file);
  if (!documents) return documents.error();
  json::array values;
  for (const auto& document : *documents) values.push_back(document.value);
  return canonical(values);
}

void expect_readings(const Cases& cases, const std::string& file = "m.yaml") {
  for (const auto& [text, values] : cases) EXPECT_EQ(reading_of(text, file), values) << text;
}

void expect_refusals(const Cases& cases, const std::string& file = "m.yaml") {
  for (const auto& [text, error] : cases) {
    EXPECT_THAT(reading_of(text, file), testing::StartsWith(error)) << text.substr(0, 200);
  }
}

std::string repeat(std::string_view text, std::size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + std::u16string(text)) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Documents, ManyEmptyAndListedOnesAreRead) {
  expect_readings({
      {"", "[]"},
      {"# only a comment\n", "[]"},
      {"---\na: 1\n---\n---\n# none\n---\nb: 2\n...\n---\n", R"([{"a":1},{"b":2}])"},
      {"kind: List\nitems:\n- a: 1\n- kind: List\n  items: [{b: 2}]\n", R"([{"a":1},{"b":2}])"},
      {"kind: PubSubTopicList\nitems: [{a: 1}]\n", R"([{"a":1}])"},
      {"kind: List\nitems: []\n---\nkind: List\nitems:\n", "[]"},
      {"kind: AllowList\nspec: {}\nitems: [1]\n", R"([{"items":[1],"kind":"AllowList","spec":{}}])"},
      {"{\n\t\"a\": [1, true]\n}", R"([{"a":[1,true]}])"},
  });
}

TEST(Documents, UnquotedScalarsGetTheirTypes) {
  expect_readings({
      {"a: [no, Yes, off, TRUE, ~, null]", R"([{"a":[false,true,false,true,null,null]}])"},
      {"a: [50, -3, +7, 1_000, 0x1F, 1.5]", R"([{"a":[50,-3,7,1000,31,1.5E0]}])"},
      {"a: [010, 1:30, 2030-01-31, 1.2.3, .inf, 1e999]",
       R"([{"a":["010","1:30","2030-01-31","1.2.3",".inf","1e999"]}])"},
      {"a: ['50', \"no\", !!str 7, !!int '7']", R"([{"a":["50","no","7",7]}])"},
      {"a: [9223372036854775807, 9223372036854775808]", R"([{"a":[9223372036854775807,9223372036854775808]}])"},
      {"on: 1\n2: 3", R"([{"2":3,"on":1}])"},
  });
}

TEST(Documents, AnchorsAndMergeKeysAreExpanded) {
  expect_readings({
      {"a: &x {b: 1}\nc: *x", R"([{"a":{"b":1},"c":{"b":1}}])"},
      {"a: &x {b: 1, c: 1}\nd: {b: 2, <<: *x}", R"([{"a":{"b":1,"c":1},"d":{"b":2,"c":1}}])"},
      {"<<: [{a: 1}, {a: 2, b: 2}]\nc: 3", R"([{"a":1,"b":2,"c":3}])"},
      {"a: &k name\n*k : 1", R"([{"a":"name","name":1}])"},
      {"'<<': 1", R"([{"<<":1}])"},
  });
}

TEST(Documents, EncodingAndLineEndsDoNotMatter) {
  const std::string expected = R"([{"a":"é\nz\n"},{"b":1}])";
  expect_readings({
      {"\xEF\xBB\xBF---\na: |\n  é\n  z\n---\nb: 1\n", expected},
      {"a: |\r\n  é\r\n  z\r\n---\r\nb: 1\r\n", expected},
      {utf16(u"a: |\r\n  é\r\n  z\r\n---\r\nb: 1\r\n", false), expected},
      {utf16(u"a: |\n  é\n  z\n---\nb: 1\n", true), expected},
  });
  expect_readings({{"\xEF\xBB\xBF{\"a\": 1}\r\n", R"([{"a":1}])"}, {utf16(u"{\"a\": \"é\"}", false), R"([{"a":"é"}])"}},
                  "m.json");
}

TEST(Documents, JsonIsRead) {
  expect_readings(
      {
          {" \n", "[]"},
          {R"({"a": "\ud83d\ude00", "b": "no"})", R"([{"a":"😀","b":"no"}])"},
          {"{\"a\": 1}\n\n{\"b\":\n2} {\"c\": 3}", R"([{"a":1},{"b":2},{"c":3}])"},
          {R"([{"a": 1}, {"kind": "List", "items": [{"b": 2}]}])", R"([{"a":1},{"b":2}])"},
      },
      "M.JSON");
}

TEST(Documents, BadYamlIsRefusedWithItsLine) {
  expect_refusals({
      {"a:\n  b: 1\n  c: 2\n  b: 3\n", "m.yaml:4: a.b: duplicate key, first given on line 2"},
      {"a: 1\r\n'a': 2\r\n", "m.yaml:2: a: duplicate key"},
      {"kind: A\nx: 1\nkind: B\n", "m.yaml:3: kind: duplicate key, first given on line 1; is a --- missing"},
      {"a: 1\n---\nb: \"open\n", "m.yaml:4: found unexpected end of stream while scanning a quoted scalar from line 3"},
      {"a:\n\tb: 1\n", "m.yaml:2: found character that cannot start any token"},
      {"a: 1\nb: caf\xE9 x\n", "m.yaml:2: invalid trailing UTF-8 octet; save the file as plain UTF-8"},
      {std::string("a: 1\n\0b: 2\n", 11), "m.yaml:2: control characters are not allowed"},
      {"a: {{ .Values.a }}\n", "m.yaml:1: a key must be text; if this is a {{ template }}"},
      {"a: &x 1\n---\nb: *x\n", "m.yaml:3: this alias has no anchor"},
      {"a: &x [*x]\n", "m.yaml:1: this alias has no anchor"},
      {"a: !Ref b\n", "m.yaml:1: this tag is not supported"},
      {"a: !!int many\n", "m.yaml:1: the value is not what its tag says"},
      {"<<: 3\n", "m.yaml:1: << takes a mapping"},
  });
}

TEST(Documents, BadJsonIsRefusedWithItsLine) {
  expect_refusals(
      {
          {"{\n\"a\": 1,\n\"a\": 2}", "m.json:3: a: duplicate key, first given on line 2"},
          {"{\n\"a\": 1,\n}", "m.json:3: not valid JSON"},
          {"{\"a\":\n[1", "m.json:2: not valid JSON"},
          {"{}\nrest", "m.json:2: not valid JSON"},
          {std::string("{}\0{}", 5), "m.json:1: not valid JSON"},
          {"{\"a\": 1e999}", "m.json:1: a number is too large"},
      },
      "m.json");
}

TEST(Documents, AnErrorDoesNotRepeatAnUnquotedPassword) {
  for (const auto* text : {"password: !hunter2", "password: *hunter2", "password: @hunter2", "password: \"hunter2"}) {
    EXPECT_THAT(reading_of(text), testing::StartsWith("m.yaml:"));
    EXPECT_THAT(reading_of(text), testing::Not(testing::HasSubstr("hunter2")));
  }
}

TEST(Documents, LimitsAreEnforced) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 50; ++i) {
    const auto before = "*a" + std::to_string(i - 1) + ",";
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" + repeat(before, 9) + "]\n";
  }
  EXPECT_THAT(reading_of(bomb), testing::HasSubstr("aliases expand to more than 16 MiB"));
  const auto nested = [](std::string_view inner, std::size_t depth) {
    return repeat("[", depth).append(inner) + repeat("]", depth);
  };
  EXPECT_TRUE(read_yaml(nested("1", limits::kNesting), "m.yaml"));
  EXPECT_TRUE(read_json(nested("1", limits::kNesting), "m.json"));
  expect_refusals({{repeat("[", 1'000'000), "m.json:1: nested deeper than 64"}}, "m.json");
  expect_refusals({
      {repeat("[", 1'000'000), "m.yaml:1: nested deeper than 64"},
      {repeat("- ", 1'000'000), "m.yaml:1: nested deeper than 64"},
      {"a: &a " + nested("1", 40) + "\nb: " + nested("*a", 40), "m.yaml:2: nested deeper than 64"},
      {"? " + std::string(2000, 'k') + "\n: 1", "m.yaml:1: a key is longer than 1024 bytes"},
      {std::string(limits::kFileBytes + 1, ' '), "m.yaml: is larger than 64 MiB"},
  });
}

TEST(Documents, LongKeysAreNotCopiedForEachValueBelowThem) {
  const auto below_long_keys = [](const std::string& inner) {
    return repeat("{" + std::string(1000, 'k') + ": ", 60) + inner + repeat("}", 60);
  };
  const auto text = below_long_keys("{a: 1, b: [" + repeat("1,", 1000) + "]}");
  const auto documents = read_yaml(text, "m.yaml");
  ASSERT_TRUE(documents) << documents.error();
  std::size_t bytes = 0;
  for (const auto& [path, line] : documents->front().lines) bytes += path.size();
  EXPECT_LT(bytes, text.size());
  EXPECT_THAT(reading_of(below_long_keys("{a: 1, a: 2}")), testing::HasSubstr("duplicate key"));
}

TEST(Documents, PathsAreLocated) {
  const auto yaml =
      read_manifests("a: 1\n---\nkind: List\nitems:\n- x: 1\n- b:\n    c.d: 1\n    e:\n    - 1\n    - 2\n", "f");
  ASSERT_THAT(yaml.value(), testing::SizeIs(3));
  for (const auto& [path, place] :
       Cases{{"", "f:6"}, {R"(b["c.d"])", "f:7"}, {"b.e[1]", "f:10"}, {"b.e[5].missing", "f:8"}, {"x", "f:6"}}) {
    EXPECT_EQ(yaml->back().locate(path), place) << path;
  }
  EXPECT_EQ(read_json("{}\n{\n\"a\": {\n\"b\": 1}}", "f").value().back().locate("a.b"), "f:4");
}

TEST(WriteYaml, QuotesWhatAnyReaderCouldMistake) {
  const auto value = parse_json(R"({"a": ["no", "y", "010", "0b1", "2030-01-31T12:00:00+01:00", "", "600s", 1.5, 50.0],
                                    "b": {}, "c": "x\ny\n"})");
  EXPECT_EQ(write_yaml(value.value()), R"(a:
- "no"
- "y"
- "010"
- "0b1"
- "2030-01-31T12:00:00+01:00"
- ""
- 600s
- 1.5
- 50.0
b: {}
c: |
  x
  y
)");
}

class RandomValues {
 public:
  explicit RandomValues(unsigned seed) : random_(seed) {}

  json::value next(int depth) {
    switch (below(depth > 0 ? 10 : 6)) {
      case 0:
        return below(3) == 0 ? json::value() : json::value(below(2) == 0);
      case 1:
        return below(8) == 0 ? json::value(random_()) : json::value(static_cast<std::int64_t>(random_()) >> below(64));
      case 2:
        return std::ldexp(static_cast<double>(below(2000)) - 1000, static_cast<int>(below(200)) - 100);
      case 6:
      case 7: {
        json::object object;
        for (auto left = below(5); left > 0; --left) object[text()] = next(depth - 1);
        return object;
      }
      case 8:
      case 9: {
        json::array array;
        for (auto left = below(5); left > 0; --left) array.push_back(next(depth - 1));
        return array;
      }
      default:
        return json::string(text());
    }
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string text() {
    static const std::vector<std::string> kPieces = {"a",
                                                     "no",
                                                     "null",
                                                     "~",
                                                     "0",
                                                     "1",
                                                     "e",
                                                     "0x",
                                                     ".",
                                                     "-",
                                                     "_",
                                                     "+",
                                                     " ",
                                                     " ",
                                                     "\n",
                                                     "\n",
                                                     "\r",
                                                     "\t",
                                                     ": ",
                                                     " #",
                                                     "<<",
                                                     "---",
                                                     "...",
                                                     "'",
                                                     "\"",
                                                     "\\",
                                                     "&",
                                                     "*",
                                                     "!",
                                                     "|",
                                                     ">",
                                                     "%",
                                                     "[",
                                                     "}",
                                                     ",",
                                                     "?",
                                                     "é",
                                                     "😀",
                                                     "\x1B",
                                                     "\xC2\x85",
                                                     "\xC2\xA0",
                                                     "\u2028",
                                                     "\u2029",
                                                     "\uFEFF",
                                                     std::string(1, '\0'),
                                                     std::string(130, 'w')};
    std::string text;
    for (auto left = below(6); left > 0; --left) text += kPieces[below(kPieces.size())];
    return text;
  }

  std::mt19937_64 random_;
};

TEST(WriteYaml, ReadsBackAsTheSameValue) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const auto value = RandomValues(seed).next(3);
    if (value.is_null()) continue;  // an empty document
    const auto text = write_yaml(value);
    const auto documents = read_yaml(text, "m.yaml");
    ASSERT_TRUE(documents) << "seed " << seed << ": " << documents.error() << "\n" << text;
    ASSERT_EQ(documents->size(), 1) << "seed " << seed << "\n" << text;
    ASSERT_EQ(to_text(documents->front().value), to_text(value)) << "seed " << seed << "\n" << text;
  }
}

}  // namespace
}  // namespace kedge

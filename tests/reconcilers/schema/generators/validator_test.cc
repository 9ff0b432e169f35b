#include "reconcilers/schema/changes/validator.h"

#include <gmock/gmock.h>

#include "tests/reconcilers/schema/generators/schema_text.h"

namespace kedge {
namespace {

// "path: message" for each problem, and a leading "?" for what is unchecked.
std::string verdict(const std::string& schema, const std::string& value) {
  const auto problems = Validator().check_value(value_in(value), schema_in(schema));
  std::string text;
  for (const auto& problem : problems.all()) {
    text.append(text.empty() ? "" : "\n")
        .append(problem.is_warning ? "?" : "")
        .append(problem.path + ": " + problem.message);
  }
  return text;
}

struct ValueCase {
  std::string schema, valid, invalid, reason;
};

void expect_verdicts(const std::vector<ValueCase>& cases) {
  for (const auto& each : cases) {
    EXPECT_EQ(verdict(each.schema, each.valid), "") << each.schema;
    EXPECT_EQ(verdict(each.schema, each.invalid), each.reason) << each.schema;
  }
}

std::string pair_with(const std::string& more) {
  return "{type: object, properties: {a: {type: string}, b: {type: integer}}, " + more + "}";
}

TEST(Validator, JudgesScalars) {
  expect_verdicts({
      {"{type: integer}", "3.0", "3.5", ": must be an integer, not a number"},
      {"{type: integer}", "9223372036854775807", "9223372036854775808", ": must be an integer, not a number"},
      {"{type: number}", "3", "'3'", ": must be a number, not a string"},
      {"{type: boolean}", "false", "0", ": must be a boolean, not an integer"},
      {"{ x-int-or-string: true}", "50%", "true", ": must be an integer or a string, not a boolean"},
      {"{type: number, enum: [1, 2.5]}", "1.0", "2", ": must be one of [1,2.5E0]"},
      {"{type: string, enum: [a], nullable: true}", "a", "null", R"(: must be one of ["a"])"},
      {"{type: string, pattern: b+}", "abc", "ac", ": must match the pattern b+"},
      {"{type: string, maxLength: 2}", "éé", "abc", ": must have at most 2 characters"},
      {"{type: string, minLength: 1}", "a", "''", ": must have at least 1 character"},
      {"{type: integer, minimum: 1}", "1", "0", ": must be at least 1"},
      {"{type: integer, minimum: 1, exclusiveMinimum: true}", "2", "1", ": must be greater than 1"},
      {"{type: integer, maximum: 9007199254740992}", "9007199254740992", "9007199254740993",
       ": must be at most 9007199254740992"},
      {"{type: number, maximum: 1, exclusiveMaximum: true}", "0.5", "1", ": must be less than 1"},
      {"{type: number, multipleOf: 0.1}", "0.3", "0.35", ": must be a multiple of 0.1"},
      {"{type: integer, multipleOf: 5}", "-10", "10000000001", ": must be a multiple of 5"},
  });
}

TEST(Validator, JudgesTheFormatsThatKubernetesDoes) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"bsonobjectid", "00112233445566778899aabb", "0011"},
      {"byte", "YQ==", "YQ"},
      {"cidr", "::/0", "10.0.0.0/33"},
      {"creditcard", "4111-1111-1111-1111", "4111-1111-1111-1112"},
      {"date", "2024-02-29", "2023-02-29"},
      {"date-time", "2024-01-01T10:00:00.5+01:00", "2024-01-01T10:00:00"},
      {"duration", "3 days", "5"},
      {"email", "Ann <ann@example.com>", "ann@"},
      {"hexcolor", "#fff", "ffff"},
      {"hostname", "example.com", "ex_ample.com"},
      {"ipv4", "10.0.0.1", "256.0.0.1"},
      {"ipv6", "::1", "1::2::3"},
      {"isbn", "978-0-306-40615-7", "0-306-40615-3"},
      {"mac", "0011.2233.4455", "00:11:22:33:44"},
      {"rgbcolor", "rgb(1, 2,3)", "rgb(256,0,0)"},
      {"ssn", "123-45-6789", "123456789"},
      {"uri", "http://[::1]:80/", "a/b"},
      {"uuid4", "00000000-0000-4000-8000-000000000000", "00000000-0000-3000-8000-000000000000"}};
  for (const auto& [format, valid, invalid] : cases) {
    expect_verdicts({{"{type: string, format: " + format + "}", "'" + valid + "'", "'" + invalid + "'",
                      ": must have the format " + format}});
  }
  EXPECT_EQ(verdict("{type: string, format: colour}", "x"), "");
}

TEST(Validator, JudgesObjects) {
  expect_verdicts({
      {pair_with("required: [a]"), "{a: x, b: null}", "{a: null}", "a: is required"},
      {pair_with(""), "{}", "{a.b: 1}", R"(["a.b"]: unknown field)"},
      {pair_with("x-preserve-unknown-fields: true"), "{c: {d: 1}}", "{b: x}", "b: must be an integer, not a string"},
      {pair_with("maxProperties: 1"), "{a: x, b: null}", "{a: x, b: 1}", ": must have at most 1 field"},
      {"{type: object, required: [a], properties: {a: {type: string, default: x}}}", "{a: null}", "{a: 1}",
       "a: must be a string, not an integer"},
      {"{type: object, additionalProperties: {type: array, items: {type: string}}}", "{a: []}", "{a: null}",
       "a: must be an array, not null; write [] or leave it out"},
      {"{type: object, x-embedded-resource: true}", "{apiVersion: v1, kind: A}", "{apiVersion: v1}",
       "kind: is required"},
      {pair_with("oneOf: [{required: [a]}, {required: [b]}]"), "{b: 1}", "{a: x, b: 1}",
       ": must fit exactly one alternative of oneOf (a, or b), and fits 2"},
      {pair_with("anyOf: [{required: [a]}, {required: [b]}]"), "{a: x, b: 1}", "{}",
       ": must fit at least one alternative of anyOf (a, or b)"},
      {pair_with("allOf: [{properties: {b: {minimum: 2}}}]"), "{b: 2}", "{b: 1}", "b: must be at least 2"},
      {pair_with("not: {required: [a, b]}"), "{a: x}", "{a: x, b: 1}",
       ": must not fit the schema under `not` (a with b)"},
  });
}

TEST(Validator, JudgesLists) {
  expect_verdicts({
      {"{type: array, items: {type: string}}", "[a, a]", "[a, null]", "[1]: must be a string, not null"},
      {"{type: array, items: {type: string}, minItems: 2}", "[a, a]", "[a]", ": must have at least 2 items"},
      {"{type: array, items: {type: number}, x-list-type: set}", "[1, 2]", "[1, 2, 1.0]",
       "[2]: has the same value as item 0"},
      {"{type: array, x-list-type: map, x-list-map-keys: [a], items: {type: object, properties: {a: {type: string, "
       "default: x}}}}",
       "[{}, {a: z}]", "[{}, {a: x}]", "[1]: has the same a as item 0"},
  });
}

std::string ruled(const std::string& rule) {
  return "{type: object, x-validations: [{rule: \"" + rule +
         "\"}], properties: {a: {type: string}, b: {type: integer}, "
         "x: {type: number}, max-age: {type: integer}, t: {type: string, format: duration}, "
         "l: {type: array, items: {type: integer}}, m: {type: object, additionalProperties: {type: string}}}}";
}

TEST(Validator, EvaluatesCommonRules) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"has(self.a) != has(self.b)", "{a: x}", "{}"},
      {"(has(self.a) ? 1 : 0) + (has(self.b) ? 1 : 0) <= 1", "{b: 1}", "{a: x, b: 1}"},
      {"self.b > 0", "{b: 1}", "{}"},
      {"self.b > 0 || has(self.a)", "{a: x}", "{b: 0}"},
      {"1 + self.b * 2 == 7 && -self.b < 0", "{b: 3}", "{b: 9223372036854775807}"},
      {"10 / self.b % 2 == 1", "{b: 3}", "{b: 0}"},
      {"self.x / 2.0 == 0.5", "{x: 1}", "{x: 2}"},
      {"self.a.startsWith('x') && !self.a.endsWith('y') && size(self.a) == 2", "{a: xé}", "{a: xy}"},
      {"self.a.matches(r'^\\\\d+$') || self.a in ['p', 'q']", "{a: '12'}", "{a: r}"},
      {"self.l.all(i, self.l.exists_one(j, i == j))", "{l: [1, 2]}", "{l: [1, 1]}"},
      {"self.l[1] == 2", "{l: [1, 2]}", "{l: [2]}"},
      {"'k' in self.m && self.m.exists(k, self.m[k] == 'v')", "{m: {k: v}}", "{m: {k: w}}"},
      {"self.max__dash__age > 1", "{max-age: 2}", "{max-age: 1}"}};
  for (const auto& [rule, valid, invalid] : cases) {
    EXPECT_EQ(verdict(ruled(rule), valid), "") << rule;
    EXPECT_THAT(verdict(ruled(rule), invalid), testing::StartsWith(": breaks the rule ")) << rule;
  }
}

TEST(Validator, SaysWhichRulesItCannotEvaluate) {
  for (const std::string& rule :
       std::vector<std::string>{"isURL(self.a)", "self.t > '1s'", "self.?a.hasValue()", "self.l == [1]", "((", "self.",
                                std::string(5000, '!') + "true"}) {
    EXPECT_EQ(verdict(ruled(rule), "{a: x, t: 2s, l: [1]}"), "?: kedge cannot evaluate the rule " + rule);
  }
  EXPECT_EQ(verdict(ruled("!has(self.a) || isURL(self.a)"), "{}"), "");
}

TEST(Validator, TransitionRulesApplyOnlyIfTheOldObjectIsOptional) {
  EXPECT_EQ(verdict(ruled("self != oldSelf"), "{}"), "");
  EXPECT_THAT(verdict(ruled("self.a == 'oldSelf'"), "{a: x}"), testing::HasSubstr("breaks"));
  EXPECT_THAT(verdict("{type: string, x-validations: [{rule: oldSelf.hasValue(), optionalOldSelf: true}]}", "a"),
              testing::StartsWith("?"));
}

TEST(Validator, AHiddenSecretIsUncheckedAndNeverRefused) {
  EXPECT_EQ(verdict("{type: string}", "(sensitive)"), "");
  for (const std::string more :
       {"pattern: '^a$'", "maxLength: 2", "not: {minLength: 2}", "x-validations: [{rule: size(self) < 2}]"}) {
    EXPECT_THAT(verdict("{type: string, " + more + "}", "(sensitive)"), testing::MatchesRegex("\\?[^\n]*")) << more;
  }
}

}  // namespace
}  // namespace kedge

#include "reconcilers/schema/changes/change.h"

#include <gmock/gmock.h>

#include "reconcilers/schema/model/conventions.h"
#include "tests/reconcilers/schema/generators/schema_text.h"

namespace kedge {
namespace {

// "none", "safe" or "breaking".
std::string worst_of(const std::vector<SchemaChange>& changes) {
  if (changes.empty()) return "none";
  return std::ranges::any_of(changes, &SchemaChange::is_breaking) ? "breaking" : "safe";
}

Schema object_with(const std::string& part, const std::string& schema) {
  return schema_in("{type: object, properties: {" + part + ": " + schema + "}}");
}

struct ChangeCase {
  std::string before, after, forth, back;
};

void expect_changes(const std::string& part, const std::vector<ChangeCase>& cases) {
  for (const auto& each : cases) {
    const auto one = object_with(part, each.before);
    const auto other = object_with(part, each.after);
    EXPECT_EQ(worst_of(schema_changes(one, other)), each.forth) << each.before << " to " << each.after;
    EXPECT_EQ(worst_of(schema_changes(other, one)), each.back) << each.after << " to " << each.before;
  }
}

std::string text(const std::string& more = "") { return "{type: string, " + more + "}"; }
std::string whole(const std::string& more = "") { return "{type: integer, " + more + "}"; }
std::string list(const std::string& more = "") { return "{type: array, items: {type: string}, " + more + "}"; }
std::string fields(const std::string& each, const std::string& more = "") {
  return "{type: object, properties: {a: {type: string}, " + each + "}, " + more + "}";
}
std::string rule(const std::string& expression) { return "x-validations: [{rule: " + expression + "}]"; }

TEST(SchemaChanges, OfValues) {
  expect_changes(
      "spec",
      {
          {text("description: a"), text("description: b"), "none", "none"},
          {text(), whole(), "breaking", "breaking"},
          {whole(), "{type: number}", "safe", "breaking"},
          {whole(), "{anyOf: [{type: integer}, {type: string}], x-int-or-string: true}", "safe", "breaking"},
          {text("enum: [a, b]"), text("enum: [b, a]"), "none", "none"},
          {text("enum: [a]"), text("enum: [a, b]"), "safe", "breaking"},
          {text("enum: [a]"), text(), "safe", "breaking"},
          {whole("minimum: 2"), whole("minimum: 1"), "safe", "breaking"},
          {whole("maximum: 2, exclusiveMaximum: true"), whole("maximum: 2"), "safe", "breaking"},
          {whole("multipleOf: 4"), whole("multipleOf: 2"), "safe", "breaking"},
          {text("maxLength: 2"), text("maxLength: 3"), "safe", "breaking"},
          {list("minItems: 1"), list(), "safe", "breaking"},
          {text("pattern: a"), text(), "safe", "breaking"},
          {text("pattern: a"), text("pattern: b"), "breaking", "breaking"},
          {text("format: date"), text("format: password"), "safe", "breaking"},
          {whole("format: int32"), whole("format: int64"), "safe", "breaking"},
          {text(), text("default: a"), "breaking", "breaking"},
          {text(), text("nullable: true"), "safe", "breaking"},
          {list(), list("x-list-type: atomic"), "none", "none"},
          {list(), list("x-list-type: set"), "breaking", "breaking"},
          {list(), "{type: array, items: {type: integer}}", "breaking", "breaking"},
          {text(rule("self == oldSelf")), text(), "safe", "breaking"},
          {text(rule("self == oldSelf")), text(rule("oldSelf==self")), "none", "none"},
          {whole(rule("self > 1 && self < 5")), whole(rule("(self > 1 || self == 0) && self < 5")), "safe", "breaking"},
          {whole(rule("self > 1")), "{type: number, " + rule("self > 1") + "}", "breaking", "breaking"},
      });
}

TEST(SchemaChanges, OfFields) {
  const std::string b = "b: {type: string}";
  const std::string either = "oneOf: [{required: [a]}, {required: [b]}]";
  const std::string keep = "x-preserve-unknown-fields: true";
  expect_changes("spec",
                 {
                     {fields(""), fields(b), "safe", "breaking"},
                     {fields(""), fields(b, "required: [b]"), "breaking", "breaking"},
                     {fields(""), fields("b: {type: string, default: x}", "required: [b]"), "safe", "breaking"},
                     {fields("", "maxProperties: 1"), fields("b: {type: string, default: x}", "maxProperties: 1"),
                      "breaking", "breaking"},
                     {fields("", "required: [a]"), fields(""), "safe", "breaking"},
                     {fields(""), fields("", keep), "safe", "breaking"},
                     {fields("", keep), fields(b, keep), "breaking", "breaking"},
                     {fields("b: {not: {}, " + keep + "}"), fields(b), "safe", "breaking"},
                     {fields(b, either), fields(b), "safe", "breaking"},
                     {fields(b, either), fields(b, "anyOf: [{required: [a]}, {required: [b]}]"), "safe", "breaking"},
                     {fields("", "required: [a]"), fields(b, either), "safe", "breaking"},
                     {fields(b, "required: [a]"), fields(b, either), "breaking", "breaking"},
                     {text("anyOf: [{pattern: a}]"), text("anyOf: [{pattern: a}, {pattern: b}]"), "safe", "breaking"},
                     {text("allOf: [{pattern: a}, {pattern: b}]"), text("allOf: [{pattern: a}]"), "safe", "breaking"},
                     {text("not: {pattern: a}"), text("not: {pattern: b}"), "breaking", "breaking"},
                 });
  expect_changes("metadata", {{"{type: object, properties: {name: {type: string, maxLength: 9}}}", "{type: object}",
                               "safe", "breaking"}});
}

TEST(SchemaChanges, AStatusMustAlsoKeepItsPromises) {
  expect_changes("status", {
                               {fields(""), fields("b: {type: string}"), "safe", "breaking"},
                               {fields("", "required: [a]"), fields(""), "breaking", "breaking"},
                               {whole(), "{type: number}", "breaking", "breaking"},
                               {text(), text("nullable: true"), "breaking", "breaking"},
                           });
}

Crd crd_of_widget() {
  const auto schema = object_schema(schema_in(fields("")), std::nullopt);
  return {.group = "example.com",
          .kind = "Widget",
          .plural = "widgets",
          .short_names = {"w"},
          .versions = {{.name = "v1", .storage = true, .schema = schema}, {.name = "v2", .schema = schema}}};
}

TEST(CrdChanges, OfNamesAndVersions) {
  const auto store_v2 = [](Crd& crd) { std::swap(crd.versions[0].storage, crd.versions[1].storage); };
  const std::vector<std::tuple<std::function<void(Crd&)>, std::string, std::string>> cases = {
      {[](Crd& crd) { crd.labels["a"] = crd.singular = "widget"; }, "none", "none"},
      {[](Crd& crd) { crd.group = "example.org"; }, "breaking", "breaking"},
      {[](Crd& crd) { crd.plural = "widgetry"; }, "breaking", "breaking"},
      {[](Crd& crd) { crd.singular = "piece"; }, "breaking", "breaking"},
      {[](Crd& crd) { crd.list_kind = "Widgets"; }, "breaking", "breaking"},
      {[](Crd& crd) { crd.namespaced = false; }, "breaking", "breaking"},
      {[](Crd& crd) { crd.short_names.clear(); }, "breaking", "safe"},
      {[](Crd& crd) { crd.categories = {"all"}; }, "safe", "breaking"},
      {[](Crd& crd) { crd.versions.pop_back(); }, "breaking", "safe"},
      {[](Crd& crd) { crd.versions[1].served = false; }, "breaking", "safe"},
      {[](Crd& crd) { crd.versions[1].has_status = false; }, "breaking", "breaking"},
      {[](Crd& crd) { crd.versions[1].columns = ready_columns(); }, "safe", "safe"},
      {store_v2, "safe", "safe"}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    auto changed = crd_of_widget();
    std::get<0>(cases[i])(changed);
    EXPECT_EQ(worst_of(crd_changes({crd_of_widget()}, {changed})), std::get<1>(cases[i])) << i;
    EXPECT_EQ(worst_of(crd_changes({changed}, {crd_of_widget()})), std::get<2>(cases[i])) << i;
  }
  EXPECT_EQ(worst_of(crd_changes({}, {crd_of_widget()})), "safe");

  auto before = crd_of_widget();
  before.versions[1].schema.property("spec")->properties.clear();
  auto after = before;
  store_v2(after);
  EXPECT_EQ(worst_of(crd_changes({before}, {after})), "breaking");
}

}  // namespace
}  // namespace kedge

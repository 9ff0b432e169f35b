#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "reconcilers/bigtable/families.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::bigtable {
namespace {

// A rule of more parts than this is far beyond the 500 bytes that the API takes.
constexpr std::size_t kMostRuleParts = 200;
constexpr std::int64_t kMostDays = 100'000;
constexpr std::int64_t kShortestAgeMicros = 1000;

// Which cells of a column family are collected. The default, a union of nothing, collects none.
struct GcRule {
  enum class Form { kUnion, kIntersection, kAge, kVersions };
  Form form = Form::kUnion;
  std::int64_t limit = 0;  // microseconds, or versions
  std::vector<GcRule> rules;

  bool is_leaf() const { return form == Form::kAge || form == Form::kVersions; }
  bool is_empty() const { return !is_leaf() && rules.empty(); }
  const char* mode() const { return form == Form::kUnion ? "union" : "intersection"; }

  // For a cell that is just past that age, and has that many newer versions.
  bool collects(std::int64_t age, std::int64_t newer) const {
    if (is_leaf()) return (form == Form::kAge ? age : newer) >= limit;
    const auto does = [&](const GcRule& rule) { return rule.collects(age, newer); };
    return form == Form::kUnion || rules.empty() ? std::ranges::any_of(rules, does) : std::ranges::all_of(rules, does);
  }

  void add_limits(Form of, std::set<std::int64_t>& limits) const {
    if (form == of) limits.insert(limit);
    for (const auto& rule : rules) rule.add_limits(of, limits);
  }

  std::size_t parts() const {
    std::size_t count = 1;
    for (const auto& rule : rules) count += rule.parts();
    return count;
  }
};

using ParsedRule = std::expected<GcRule, std::string>;

// A rule's verdict changes only at its limits, so to try those is to try every cell.
bool collects_more(const GcRule& rule, const GcRule& than) {
  std::set<std::int64_t> ages = {0};
  std::set<std::int64_t> versions = {0};
  for (const auto* one : {&rule, &than}) {
    one->add_limits(GcRule::Form::kAge, ages);
    one->add_limits(GcRule::Form::kVersions, versions);
  }
  return std::ranges::any_of(ages, [&](std::int64_t age) {
    return std::ranges::any_of(
        versions, [&](std::int64_t newer) { return rule.collects(age, newer) && !than.collects(age, newer); });
  });
}

ParsedRule age_rule(const std::string& span) {
  const auto micros = parse_span(span);
  if (!micros || *micros < kShortestAgeMicros)
    return std::unexpected(quote(span) + " is not an age: give one such as 72h, of at least 1ms");
  return GcRule{GcRule::Form::kAge, *micros};
}

ParsedRule versions_rule(const json::value* number) {
  if (!number || !number->is_int64() || number->get_int64() < 1 ||
      number->get_int64() > std::numeric_limits<std::int32_t>::max()) {
    return std::unexpected("a number of versions is a whole number of at least 1");
  }
  return GcRule{GcRule::Form::kVersions, number->get_int64()};
}

// A mode is never guessed: a union deletes what an intersection keeps.
ParsedRule combined(const std::string& mode, const std::vector<ParsedRule>& parts) {
  if (!mode.empty() && mode != "union" && mode != "intersection")
    return std::unexpected(quote(mode) + " is not a mode: use union or intersection");
  if (mode.empty() && parts.size() > 1) return std::unexpected("several rules need a mode: union or intersection");
  GcRule rule{mode == "intersection" ? GcRule::Form::kIntersection : GcRule::Form::kUnion};
  for (const auto& part : parts) {
    if (!part) return part;
    if (part->is_empty()) return std::unexpected("a rule within another cannot be empty");
    rule.rules.push_back(*part);
  }
  return parts.size() == 1 ? parts.front() : rule;
}

ParsedRule rule_of_text_form(const json::value& value) {
  const auto* object = value.if_object();
  if (object && object->size() == 1 && object->contains("max_age")) return age_rule(text_at(*object, "max_age"));
  if (object && object->size() == 1 && object->contains("max_version"))
    return versions_rule(find(*object, "max_version"));
  const auto is_known = [](const auto& pair) {
    return (pair.key() == "mode" && pair.value().is_string()) || (pair.key() == "rules" && pair.value().is_array());
  };
  if (!object || !std::ranges::all_of(*object, is_known))
    return std::unexpected("each rule is an object with one of max_age, max_version, or else mode and a list of rules");
  std::vector<ParsedRule> parts;
  for (const auto& part : array_of(find(*object, "rules"))) parts.push_back(rule_of_text_form(part));
  return combined(text_at(*object, "mode"), parts);
}

ParsedRule rule_of_text(const std::string& text) {
  if (trim(text).empty()) return GcRule();
  const auto value = parse_json(text);
  return value ? rule_of_text_form(*value) : std::unexpected("is not JSON");
}

ParsedRule rule_of_max_age(const json::value& age) {
  const auto* days = member(&age, "days");
  const auto duration = text_in(&age, "duration");
  const auto count = days && days->is_int64() ? days->get_int64() : 0;
  if (count == 0) return age_rule(duration);
  if (count < 0 || count > kMostDays) return std::unexpected(fmt::format("days must be from 1 to {}", kMostDays));
  // An export from Config Connector has both.
  if (!duration.empty() && parse_span(duration) != count * kMicrosPerDay)
    return std::unexpected("days and duration disagree; give one of them");
  return GcRule{GcRule::Form::kAge, count * kMicrosPerDay};
}

ParsedRule rule_of_spec(const json::object& spec) {
  std::vector<ParsedRule> parts;
  for (const auto& age : array_of(find(spec, "maxAge"))) parts.push_back(rule_of_max_age(age));
  for (const auto& version : array_of(find(spec, "maxVersion")))
    parts.push_back(versions_rule(member(&version, "number")));
  const auto mode = lower(text_at(spec, "mode"));
  if (text_at(spec, "gcRules").empty()) return combined(mode, parts);
  if (!parts.empty() || !mode.empty()) return std::unexpected("cannot go with mode, maxAge or maxVersion");
  return rule_of_text(text_at(spec, "gcRules"));
}

// The field in which the manifest gives its rule.
std::string rule_path(const json::object& manifest) {
  for (const auto* path : {"spec.gcRules", "spec.maxAge", "spec.maxVersion"}) {
    if (const auto* value = find(manifest, path); !text_of(value).empty() || !array_of(value).empty()) return path;
  }
  return "spec.gcRules";
}

GcRule rule_of_api(const json::value* value) {
  if (const auto* age = member(value, "maxAge")) {
    return {GcRule::Form::kAge, parse_span(text_of(age)).value_or(std::numeric_limits<std::int64_t>::max())};
  }
  if (const auto* count = member(value, "maxNumVersions"); count && count->is_int64())
    return {GcRule::Form::kVersions, count->get_int64()};
  GcRule rule{member(value, "intersection") ? GcRule::Form::kIntersection : GcRule::Form::kUnion};
  for (const auto& part : array_of(member(member(value, rule.mode()), "rules")))
    rule.rules.push_back(rule_of_api(&part));
  return rule;
}

json::object rule_as_json(const GcRule& rule, bool for_api) {
  if (rule.form == GcRule::Form::kAge) return {{for_api ? "maxAge" : "max_age", span_text(rule.limit)}};
  if (rule.form == GcRule::Form::kVersions) return {{for_api ? "maxNumVersions" : "max_version", rule.limit}};
  if (rule.is_empty()) return {};
  json::array parts;
  for (const auto& part : rule.rules) parts.push_back(rule_as_json(part, for_api));
  if (for_api) return {{rule.mode(), json::object{{"rules", std::move(parts)}}}};
  return {{"mode", rule.mode()}, {"rules", std::move(parts)}};
}

std::string rule_as_text(const GcRule& rule) {
  auto form = rule_as_json(rule, false);
  if (rule.is_leaf()) form = json::object{{"rules", json::array(1, form)}};
  return to_text(form);
}

// `check` has refused a manifest whose rule cannot be read.
GcRule wanted_rule(const json::object& desired) {
  return rule_of_spec(object_of(find(desired, "spec"))).value_or(GcRule());
}

pb::Intent rule_intent(const Context& context, pb::Intent::Purpose purpose, const GcRule& rule,
                       const json::object* live, std::vector<Difference> differences) {
  const json::object modification = {{"id", context.identity.parameters.at("id")},
                                     {"update", json::object{{"gcRule", rule_as_json(rule, true)}}}};
  json::object body = {{"modifications", json::array(1, modification)}};
  if (context.directs("ignore-warnings")) body["ignoreWarnings"] = true;
  return intent_of(context, {.method = call_labelled(context.kind, "modify"),
                             .purpose = purpose,
                             .body = std::move(body),
                             .differences = std::move(differences),
                             .live = live,
                             .witnesses = {"gcRule"}});
}

// The manifest names the instance twice, and a rule on the wrong table would delete its cells.
std::string other_instance(const Context& context) {
  const auto* reference = find(context.object.manifest, "spec.instanceRef");
  if (!reference) return {};
  const auto& own = context.identity.parameters;
  const auto named =
      reference_text(context.world, context.object, *context.kind.spec().child("instanceRef"), *reference, own);
  return named && *named != expand("projects/{project}/instances/{instance}", own) ? *named : "";
}

// Whether the table, or its instance, is about to be deleted with all its rules.
bool goes_with_its_table(const Context& context) {
  return std::ranges::any_of(referred_to_by(context.world.state, context.object.state), [&](const std::string& key) {
    const auto parent = load_object(context.world, key);
    if (!parent || !parent->kind || !is_deleting(parent->state) || parent->state.abandon()) return false;
    const auto policy = policy_of(context.world, *parent);
    return parent->state.findings().managed() && !policy.abandon &&
           (policy.mode == Mode::kEnforce || policy.mode == Mode::kAdopt);
  });
}

class GcPolicies : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto rule = rule_of_spec(object_of(find(manifest, "spec")));
    if (!rule) problems.error(rule_path(manifest), rule.error());
    if (rule && rule->parts() > kMostRuleParts)
      problems.error(rule_path(manifest), "has more rules than the API takes");
  }

  void look(Context& context, const Search& search, Look& look) const override {
    const auto& place = search.places.front();
    const auto table =
        look.fetch({"get", api_url(context.kind, call_labelled(context.kind, "read").path(), place.parameters)});
    if (!table) return;
    if (text_at(*table, "name").empty()) {
      look.unknown("the answer holds no table");
      return;
    }
    const auto* family = member(find(*table, "columnFamilies"), place.parameters.at("id"));
    const auto& rule = object_of(member(family, "gcRule"));
    // A policy that collects nothing is there as soon as its family is.
    const bool wants_none = !is_deleting(context.object.state) && wanted_rule(context.object.manifest).is_empty();
    if (!family || (rule.empty() && !wants_none)) return look.absent();
    look.found(place, {{"gcRule", rule}, {"isProtected", is_true(find(*table, "deletionProtection"))}});
  }

  void to_view(const Context& /*context*/, json::object& resource) const override {
    resource["gcRules"] = rule_as_text(rule_of_api(find(resource, "gcRule")));
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    const auto wanted = wanted_rule(desired);
    const auto actual = rule_of_api(live ? find(*live, "gcRule") : nullptr);
    const bool is_same = !collects_more(wanted, actual) && !collects_more(actual, wanted);
    if (std::ranges::count(ownership.ignored, rule_path(desired)) > 0) ownership.ignored.emplace_back("spec.gcRules");
    spec_in(desired)["gcRules"] = rule_as_text(is_same ? actual : wanted);
  }

  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    const auto actual = rule_of_api(live ? find(*live, "gcRule") : nullptr);
    for (auto& difference : diff.differences) {
      difference.change.set_path(rule_path(context.desired));
      if (collects_more(wanted_rule(context.desired), actual)) difference.change.set_harm(pb::Risk::SHORTENS_RETENTION);
      if (const auto other = other_instance(context); !other.empty())
        difference.refusal = fmt::format("is not set, since spec.tableRef names a table outside {}", other);
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    return Intents{rule_intent(context, pb::Intent::CREATE, wanted_rule(context.desired), nullptr, diff.differences)};
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    return Intents{rule_intent(context, pb::Intent::UPDATE, wanted_rule(context.desired), &live, diff.differences)};
  }

  // A replicated table may refuse to give the rule up, and its own delete would wait for this one for ever.
  Writes remove(Context& context, const json::object& live) const override {
    if (!is_true(find(live, "isProtected")) && goes_with_its_table(context)) return Intents();
    return Intents{rule_intent(context, pb::Intent::DELETE, GcRule(), nullptr, {})};
  }
};

}  // namespace

const Family& gc_policy_family() {
  static const GcPolicies kFamily;
  return kFamily;
}

}  // namespace kedge::bigtable

#include "reconcilers/schema/changes/validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reconcilers/schema/changes/decoding.h"
#include "reconcilers/schema/changes/evaluation.h"
#include "reconcilers/schema/changes/formats.h"
#include "reconcilers/schema/changes/place.h"
#include "reconcilers/schema/changes/values.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

bool has_type(const json::value& value, const Schema& schema) {
  using enum Schema::Type;
  if (value.is_null()) return schema.nullable || (schema.type == kAny && !schema.int_or_string);
  if (schema.int_or_string) return value.is_string() || whole_number(value).has_value();
  switch (schema.type) {
    case kBoolean:
      return value.is_bool();
    case kInteger:
      return whole_number(value).has_value();
    case kNumber:
      return value.is_number();
    case kString:
      return value.is_string();
    case kArray:
      return value.is_array();
    case kObject:
      return value.is_object();
    default:
      return true;
  }
}

std::string with_article(std::string_view type) {
  return type == "null" ? "null" : fmt::format("{} {}", std::string_view("aio").contains(type[0]) ? "an" : "a", type);
}

std::string type_fault(const json::value& value, const Schema& schema) {
  const std::string_view kind = value.is_bool() ? "boolean" : json::to_string(value.kind());
  const auto given = value.is_number() ? (whole_number(value) ? "integer" : "number") : kind;
  return fmt::format(
      "must be {}, not {}{}", schema.int_or_string ? "an integer or a string" : with_article(name_of(schema.type)),
      with_article(given), value.is_null() && schema.type == Schema::Type::kArray ? "; write [] or leave it out" : "");
}

// Kubernetes finds null in no enum, even one that lists it.
bool is_listed(const json::value& value, const json::array& values) {
  if (value.is_null()) return false;
  if (value.is_string()) return std::ranges::count(values, value) > 0;
  const auto identity = identity_of(value);
  return std::ranges::any_of(values, [&](const auto& each) { return identity_of(each) == identity; });
}

bool is_multiple(const json::value& value, double factor) {
  const auto whole_factor = whole_number(factor);
  if (const auto whole = whole_number(value); whole && whole_factor > 0) return *whole % *whole_factor == 0;
  const auto quotient = value.to_number<double>() / factor;
  return std::abs(quotient - std::round(quotient)) <= 1e-9 * std::abs(quotient);
}

// A junctor's branch in a few words, where it only asks for fields.
std::string branches_text(const std::vector<Schema>& branches) {
  std::vector<std::string> names;
  for (const auto& branch : branches) {
    if (!branch.required.empty()) names.push_back(fmt::to_string(fmt::join(branch.required, " with ")));
  }
  return names.empty() ? "" : fmt::format(" ({})", fmt::join(names, ", or "));
}

}  // namespace

struct Validator::Compiled {
  struct Rule {
    bool is_transition = false;
    std::optional<Expression> expression;
  };

  const Rule& rule(const std::string& text) {
    const auto [found, is_new] = rules.try_emplace(text);
    if (is_new) found->second = {uses_old_self(text), parse_expression(text)};
    return found->second;
  }

  Patterns patterns;
  std::map<std::string, Rule> rules;
};

// One pass over a decoded value.
class Validator::Walk {
 public:
  // With no `problems`, it only counts them.
  Walk(Compiled& compiled, Problems* problems) : compiled_(compiled), problems_(problems) {}

  void check(const json::value& value, const Schema& schema, const ValuePlace& place) {
    if (!has_type(value, schema)) return refuse(place, "{}", type_fault(value, schema));
    const auto errors_before = errors_;
    if (is_hidden_secret(value)) {
      check_secret(schema, place);
    } else if (!schema.values.empty() && !is_listed(value, schema.values)) {
      refuse(place, "must be one of {}", to_text(schema.values));
    } else if (value.is_string()) {
      check_string(value.get_string(), schema, place);
    }
    if (value.is_null()) return;
    if (value.is_number()) check_number(value, schema, place);
    if (value.is_array()) check_list(value.get_array(), schema, place);
    if (value.is_object()) check_fields(value.get_object(), schema, place);
    check_junctors(value, schema, place);
    // A rule may count on the rest of the schema.
    if (errors_ == errors_before) check_rules(value, schema, place);
  }

 private:
  template <typename... Parts>
  void refuse(const ValuePlace& place, fmt::format_string<const Parts&...> format, const Parts&... parts) {
    ++errors_;
    if (problems_ != nullptr) problems_->error(place.text(), fmt::format(format, parts...));
  }

  void leave_unchecked(const ValuePlace& place, std::string why) {
    is_unsure_ = true;
    if (problems_ != nullptr) problems_->warn(place.text(), std::move(why));
  }

  void check_secret(const Schema& schema, const ValuePlace& place) {
    if (!schema.values.empty() || !schema.pattern.empty() || schema.min_length || schema.max_length ||
        is_checked_format(schema.format)) {
      leave_unchecked(place, "the value is a secret, which stays in the vault");
    }
  }

  void check_count(std::int64_t count, std::optional<std::int64_t> least, std::optional<std::int64_t> most,
                   std::string_view noun, const ValuePlace& place) {
    if (least && count < *least) refuse(place, "must have at least {} {}{}", *least, noun, *least == 1 ? "" : "s");
    if (most && count > *most) refuse(place, "must have at most {} {}{}", *most, noun, *most == 1 ? "" : "s");
  }

  void check_string(std::string_view text, const Schema& schema, const ValuePlace& place) {
    if (schema.min_length || schema.max_length) {
      check_count(character_count(text), schema.min_length, schema.max_length, "character", place);
    }
    if (!schema.pattern.empty() && !RE2::PartialMatch(text, compiled_.patterns[schema.pattern])) {
      refuse(place, "must match the pattern {}", schema.pattern);
    }
    if (!has_format(text, schema.format)) refuse(place, "must have the format {}", schema.format);
  }

  void check_number(const json::value& value, const Schema& schema, const ValuePlace& place) {
    const auto number = exact_number(value);
    if (const auto least = schema.minimum; least && (schema.exclusive_minimum ? number <= *least : number < *least)) {
      refuse(place, "must be {} {}", schema.exclusive_minimum ? "greater than" : "at least", *least);
    }
    if (const auto most = schema.maximum; most && (schema.exclusive_maximum ? number >= *most : number > *most)) {
      refuse(place, "must be {} {}", schema.exclusive_maximum ? "less than" : "at most", *most);
    }
    if (schema.multiple_of && !is_multiple(value, *schema.multiple_of)) {
      refuse(place, "must be a multiple of {}", *schema.multiple_of);
    }
  }

  void check_list(const json::array& items, const Schema& schema, const ValuePlace& place) {
    check_count(std::ssize(items), schema.min_items, schema.max_items, "item", place);
    std::map<std::string, std::size_t> first;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (!schema.each.empty()) check(items[i], schema.each.front(), place.item(i));
      if ((schema.list_type != "set" && schema.list_type != "map") || is_hidden_secret(items[i])) continue;
      json::array keys;
      for (const auto& key : schema.list_keys) {
        const auto* part = member(&items[i], key);
        keys.push_back(part != nullptr ? *part : json::value());
      }
      const auto [earlier, is_new] = first.emplace(keys.empty() ? identity_of(items[i]) : identity_of(keys), i);
      if (is_new) continue;
      const auto same = keys.empty() ? "value" : fmt::to_string(fmt::join(schema.list_keys, " and "));
      refuse(place.item(i), "has the same {} as item {}", same, earlier->second);
    }
  }

  void check_fields(const json::object& object, const Schema& schema, const ValuePlace& place) {
    check_count(std::ssize(object), schema.min_properties, schema.max_properties, "field", place);
    for (const auto& name : schema.required) {
      if (!object.contains(name)) refuse(place.field(name), "is required");
    }
    if (schema.properties.empty() && !schema.is_map()) return;
    for (const auto& pair : object) {
      const auto* inner = schema.property(pair.key());
      if (inner == nullptr && schema.is_map()) inner = &schema.each.front();
      if (inner != nullptr) check(pair.value(), *inner, place.field(pair.key()));
    }
  }

  // How many of the branches the value fits; nothing if a secret would decide that.
  std::optional<int> count_fitting(const json::value& value, const std::vector<Schema>& branches,
                                   const ValuePlace& place) {
    if (branches.empty()) return std::nullopt;
    int count = 0;
    for (const auto& branch : branches) {
      Walk trial(compiled_, nullptr);
      trial.check(value, branch, place);
      if (trial.errors_ > 0) continue;
      if (trial.is_unsure_) {
        leave_unchecked(place, "which of its alternatives it fits depends on a secret, which stays in the vault");
        return std::nullopt;
      }
      ++count;
    }
    return count;
  }

  void check_junctors(const json::value& value, const Schema& schema, const ValuePlace& place) {
    for (const auto& branch : schema.all_of) check(value, branch, place);
    if (count_fitting(value, schema.any_of, place) == 0) {
      refuse(place, "must fit at least one alternative of anyOf{}", branches_text(schema.any_of));
    }
    if (const auto count = count_fitting(value, schema.one_of, place); count && count != 1) {
      refuse(place, "must fit exactly one alternative of oneOf{}, and fits {}", branches_text(schema.one_of), *count);
    }
    if (count_fitting(value, schema.none_of, place) == 1) {
      refuse(place, "must not fit the schema under `not`{}", branches_text(schema.none_of));
    }
  }

  void check_rules(const json::value& value, const Schema& schema, const ValuePlace& place) {
    for (const auto& rule : schema.rules) {
      const auto& compiled = compiled_.rule(rule.expression);
      if (compiled.is_transition && !rule.optional_old_self) continue;
      const auto holds =
          compiled.expression ? rule_holds(*compiled.expression, value, schema, compiled_.patterns) : std::nullopt;
      if (!holds) {
        leave_unchecked(place, "kedge cannot evaluate the rule " + trim(rule.expression));
      } else if (!*holds) {
        refuse(place, "breaks the rule {}{}{}", trim(rule.expression), rule.message.empty() ? "" : ": ", rule.message);
      }
    }
  }

  Compiled& compiled_;
  Problems* problems_;
  std::size_t errors_ = 0;
  bool is_unsure_ = false;
};

Validator::Validator() : compiled_(std::make_unique<Compiled>()) {}
Validator::~Validator() = default;

Problems Validator::check_value(json::value value, const Schema& schema) {
  Problems problems;
  decode_value(value, schema, false, problems);
  Walk(*compiled_, &problems).check(value, schema, {});
  return problems;
}

Problems Validator::check_object(json::value object, const Crd& crd) {
  Problems problems;
  const auto given = text_in(&object, "apiVersion");
  std::vector<std::string> served;
  for (const auto& version : crd.versions) {
    if (!version.served || served.emplace_back(crd.group + "/" + version.name) != given) continue;
    if (const auto* metadata = member(&object, "metadata");
        !member(metadata, "name") && !member(metadata, "generateName")) {
      problems.error("metadata.name", "is required");
    }
    decode_value(object, version.schema, true, problems);
    Walk(*compiled_, &problems).check(object, version.schema, {});
    return problems;
  }
  problems.error("apiVersion", fmt::format("{} is not served; the CRD serves {}", quote(given),
                                           served.empty() ? "no version" : fmt::to_string(fmt::join(served, " and "))));
  return problems;
}

}  // namespace kedge

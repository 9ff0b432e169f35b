#include "reconcilers/schema/changes/evaluation.h"

#include <algorithm>
#include <compare>
#include <limits>

#include "reconcilers/schema/changes/values.h"

namespace kedge {
namespace {

constexpr int kMostSteps = 1'000'000;

// What an expression comes to.
struct Term {
  enum class State { kKnown, kError, kUnknown };

  const json::value& get() const { return part != nullptr ? *part : made; }
  bool is_known() const { return state == State::kKnown; }
  bool is(bool truth) const { return is_known() && get() == truth; }

  State state = State::kKnown;
  json::value made;
  const json::value* part = nullptr;  // of the object, in place of `made`
  const Schema* schema = nullptr;     // of `part`
};

Term known(json::value value) { return {.made = std::move(value)}; }
Term failed() { return {.state = Term::State::kError}; }
Term unknown() { return {.state = Term::State::kUnknown}; }

Term typed_part(const json::value& value, const Schema* schema) {
  if (schema == nullptr || value.is_null() || is_hidden_secret(value)) return unknown();
  // To CEL these are times, durations and bytes.
  const auto& format = schema->format;
  if (format == "date" || format == "date-time" || format == "duration" || format == "byte") return unknown();
  if (!value.is_number()) return {.part = &value, .schema = schema};
  const auto whole = whole_number(value);
  return whole && schema->type != Schema::Type::kNumber ? known(*whole) : known(value.to_number<double>());
}

Term element_of(const Term& list, const json::value& item) {
  if (list.part == nullptr) return known(item);
  return typed_part(item, list.schema->each.empty() ? nullptr : &list.schema->each.front());
}

// With `is_test`, whether the field is there.
Term field_of(const Term& object, const std::string& name, bool is_test) {
  if (!object.is_known()) return object;
  if (object.part == nullptr || !object.part->is_object()) return unknown();
  const auto* schema = object.schema->is_map() ? &object.schema->each.front() : object.schema->property(name);
  const auto* value = object.part->get_object().if_contains(name);
  if (schema == nullptr || (value != nullptr && value->is_null())) return unknown();
  if (is_test) return known(value != nullptr);
  return value != nullptr ? typed_part(*value, schema) : failed();
}

// How a rule spells a property whose name is a keyword or has punctuation.
std::string unescaped(std::string name) {
  static const RE2 kKeyword("^__([a-z]+)__$");
  if (!name.contains("__")) return name;
  for (const auto& [escape, sign] : {std::pair("__dash__", "-"), {"__dot__", "."}, {"__slash__", "/"}}) {
    RE2::GlobalReplace(&name, escape, sign);
  }
  if (RE2::GlobalReplace(&name, "__underscores__", "__") == 0) RE2::Replace(&name, kKeyword, "\\1");
  return name;
}

Term compared(const std::string& sign, const json::value& left, const json::value& right) {
  auto order = std::partial_ordering::unordered;
  if (left.is_number() && right.is_number()) {
    order = exact_number(left) <=> exact_number(right);
  } else if (left.is_string() && right.is_string()) {
    order = text_of(&left) <=> text_of(&right);
  } else if (left.is_bool() && right.is_bool()) {
    order = static_cast<int>(left.get_bool()) <=> static_cast<int>(right.get_bool());
  } else if ((sign != "==" && sign != "!=") || (left.is_structured() && right.is_structured())) {
    return unknown();
  }
  if (sign == "!=") return known(!std::is_eq(order));
  return known((std::is_eq(order) && sign.ends_with('=')) || (std::is_lt(order) && sign.starts_with('<')) ||
               (std::is_gt(order) && sign.starts_with('>')));
}

Term whole_sum(char sign, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  if (sign == '+') return __builtin_add_overflow(left, right, &result) ? failed() : known(result);
  if (sign == '-') return __builtin_sub_overflow(left, right, &result) ? failed() : known(result);
  if (sign == '*') return __builtin_mul_overflow(left, right, &result) ? failed() : known(result);
  if (right == 0 || (right == -1 && left == std::numeric_limits<std::int64_t>::min())) return failed();
  return known(sign == '/' ? left / right : left % right);
}

Term calculated(char sign, const json::value& left, const json::value& right) {
  if (left.is_int64() && right.is_int64()) return whole_sum(sign, left.get_int64(), right.get_int64());
  if (sign == '+' && left.is_string() && right.is_string())
    return known(json::string(text_of(&left) + text_of(&right)));
  if (!left.is_number() || !right.is_number() || sign == '%') return unknown();
  const auto a = left.to_number<double>();
  const auto b = right.to_number<double>();
  if (sign == '/') return b == 0 ? unknown() : known(a / b);
  return known(sign == '*' ? a * b : a + (sign == '+' ? b : -b));
}

Term size_of(const json::value& value) {
  if (value.is_string()) return known(character_count(value.get_string()));
  if (!value.is_structured()) return unknown();
  return known(static_cast<std::int64_t>(array_of(&value).size() + object_of(&value).size()));
}

Term indexed(const Term& whole, const json::value& index) {
  if (index.is_string()) return field_of(whole, text_of(&index), false);
  if (!index.is_int64() || !whole.get().is_array()) return unknown();
  const auto* item = whole.get().get_array().if_contains(static_cast<std::size_t>(index.get_int64()));
  return item != nullptr ? element_of(whole, *item) : failed();
}

// || if `decisive` is true, and && otherwise. One decisive side settles it, whatever became of the other.
Term joined(bool decisive, const Term& left, const Term& right) {
  if (left.is(decisive) || right.is(decisive)) return known(decisive);
  if (left.is(!decisive) && right.is(!decisive)) return known(!decisive);
  const auto is_settled = [&](const Term& side) { return side.state == Term::State::kError || side.is(!decisive); };
  return is_settled(left) && is_settled(right) ? failed() : unknown();
}

Term contained(const json::value& item, const Term& whole) {
  if (item.is_string() && whole.get().is_object()) return field_of(whole, text_of(&item), true);
  if (!whole.get().is_array()) return unknown();
  auto found = known(false);
  for (const auto& each : whole.get().get_array()) {
    const auto element = element_of(whole, each);
    found = joined(true, found, element.is_known() ? compared("==", item, element.get()) : element);
  }
  return found;
}

class Evaluator {
 public:
  Evaluator(Term self, Patterns& patterns) : patterns_(patterns) { names_.emplace_back("self", std::move(self)); }

  Term value_of(const Expression& expression) {
    if (++steps_ > kMostSteps) return unknown();
    switch (expression.form) {
      case Expression::Form::kLiteral:
        return known(expression.literal);
      case Expression::Form::kName: {
        const auto found = std::ranges::find(names_.rbegin(), names_.rend(), expression.text, &Binding::first);
        return found == names_.rend() ? unknown() : found->second;
      }
      case Expression::Form::kSelect:
        return selected(expression, false);
      default:
        return called(expression.text, expression.operands);
    }
  }

 private:
  using Binding = std::pair<std::string, Term>;

  Term selected(const Expression& selection, bool is_test) {
    if (selection.form != Expression::Form::kSelect) return unknown();
    const auto object = value_of(selection.operands.front());
    const bool is_map = object.schema != nullptr && object.schema->is_map();
    return field_of(object, is_map ? selection.text : unescaped(selection.text), is_test);
  }

  // Those that do not need all their operands come first.
  Term called(const std::string& name, const std::vector<Expression>& operands) {
    if (name == "has" && operands.size() == 1) return selected(operands[0], true);
    if ((name == "||" || name == "&&") && operands.size() == 2) {
      const auto left = value_of(operands[0]);
      return joined(name == "||", left, value_of(operands[1]));
    }
    if (name == "?:") {
      const auto condition = value_of(operands[0]);
      return condition.is_known() ? value_of(operands[condition.is(true) ? 1 : 2]) : condition;
    }
    if ((name == "all" || name == "exists" || name == "exists_one") && operands.size() == 3) {
      return quantified(name, operands);
    }
    std::vector<Term> terms;
    for (const auto& operand : operands) {
      if (terms.emplace_back(value_of(operand)).state == Term::State::kUnknown) return unknown();
    }
    if (!std::ranges::all_of(terms, &Term::is_known)) return failed();
    if (name == "[,]") return listed(terms);
    if (terms.size() == 1 && name == "size") return size_of(terms[0].get());
    if (terms.size() == 1 && name == "!" && terms[0].get().is_bool()) return known(terms[0].is(false));
    return terms.size() == 2 ? applied(name, terms[0], terms[1]) : unknown();
  }

  static Term listed(const std::vector<Term>& terms) {
    json::array items;
    for (const auto& term : terms) {
      if (term.get().is_structured()) return unknown();
      items.push_back(term.get());
    }
    return known(std::move(items));
  }

  Term applied(const std::string& name, const Term& left, const Term& right) {
    if (name == "[]") return indexed(left, right.get());
    if (name == "in") return contained(left.get(), right);
    if (std::string_view("=!<>").contains(name.front())) return compared(name, left.get(), right.get());
    if (std::string_view("+-*/%").contains(name.front())) return calculated(name.front(), left.get(), right.get());
    if (!left.get().is_string() || !right.get().is_string()) return unknown();
    const auto text = text_of(&left.get());
    const auto part = text_of(&right.get());
    if (name == "startsWith") return known(text.starts_with(part));
    if (name == "endsWith") return known(text.ends_with(part));
    if (name == "contains") return known(text.contains(part));
    return name == "matches" && patterns_[part].ok() ? known(RE2::PartialMatch(text, patterns_[part])) : unknown();
  }

  // Over the items of a list, or the keys of a map.
  Term quantified(const std::string& name, const std::vector<Expression>& operands) {
    auto range = value_of(operands[0]);
    if (!range.is_known()) return range;
    if (!range.get().is_structured()) return unknown();
    auto result = known(name == "all");
    int count = 0;
    const auto visit = [&](Term element) {
      names_.emplace_back(operands[1].text, std::move(element));
      const auto verdict = value_of(operands[2]);
      names_.pop_back();
      count += verdict.is(true) ? 1 : 0;
      if (name != "exists_one" || !verdict.is_known()) result = joined(name != "all", result, verdict);
    };
    for (const auto& item : array_of(&range.get())) visit(element_of(range, item));
    for (const auto& pair : object_of(&range.get())) visit(known(json::string(pair.key())));
    return name == "exists_one" && result.is_known() ? known(count == 1) : result;
  }

  Patterns& patterns_;
  std::vector<Binding> names_;
  int steps_ = 0;
};

}  // namespace

std::optional<bool> rule_holds(const Expression& rule, const json::value& self, const Schema& schema,
                               Patterns& patterns) {
  const auto result = Evaluator(typed_part(self, &schema), patterns).value_of(rule);
  if (result.state == Term::State::kError) return false;
  return result.is_known() && result.get().is_bool() ? std::optional(result.is(true)) : std::nullopt;
}

}  // namespace kedge

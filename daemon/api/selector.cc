#include "daemon/api/selector.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/schema/text.h"

namespace kedge {

std::expected<Selector, std::string> Selector::parse(std::string_view text) {
  static const RE2 kEquality(R"(\s*([\w./-]+)\s*(==?|!=)\s*([^\s,=!()]*)\s*(?:,|$))");
  static const RE2 kSet(R"(\s*([\w./-]+)\s+(in|notin)\s*\(([^()]*)\)\s*(?:,|$))");
  static const RE2 kOrder(R"(\s*([\w./-]+)\s*([<>])\s*(-?\d{1,18})\s*(?:,|$))");
  static const RE2 kPresence(R"(\s*(!?)\s*([\w./-]+)\s*(?:,|$))");
  Selector selector;
  for (re2::StringPiece rest(text); !rest.empty();) {
    auto& term = selector.terms_.emplace_back();
    std::string verb;
    std::string values;
    if (RE2::Consume(&rest, kEquality, &term.key, &verb, &values)) {
      term.values.push_back(values);
    } else if (RE2::Consume(&rest, kSet, &term.key, &verb, &values)) {
      for (const auto& value : split(values + " ", ',')) term.values.push_back(trim(value));
    } else if (RE2::Consume(&rest, kOrder, &term.key, &verb, &values)) {
      term.values.push_back(values);
      term.order = verb.front();
    } else if (!RE2::Consume(&rest, kPresence, &verb, &term.key)) {
      return std::unexpected(quote(text) + " is not a label selector, such as team=data,env in (dev,test)");
    }
    term.negated = verb.starts_with('!') || verb == "notin";
  }
  return selector;
}

bool Selector::matches(const json::object& labels) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const auto* value = labels.if_contains(term.key);
    if (term.order != 0) {
      const auto number = parse_integer(text_of(value));
      const auto bound = parse_integer(term.values.front()).value_or(0);
      return number && (term.order == '<' ? *number < bound : *number > bound);
    }
    const bool holds = value && (term.values.empty() || std::ranges::count(term.values, text_of(value)) > 0);
    return holds != term.negated;
  });
}

std::expected<FieldSelector, std::string> FieldSelector::parse(std::string_view text,
                                                               const std::vector<std::string>& known) {
  static const RE2 kTerm(R"(\s*([\w.]+)\s*(==?|!=)((?:[^\\,=]|\\[\\,=])*)(?:,|$))");
  static const RE2 kEscape(R"(\\(.))");
  FieldSelector selector;
  for (re2::StringPiece rest(text); !rest.empty();) {
    auto& term = selector.terms_.emplace_back();
    std::string verb;
    if (!RE2::Consume(&rest, kTerm, &term.field, &verb, &term.value))
      return std::unexpected(quote(text) + " is not a field selector, such as metadata.name=orders");
    if (std::ranges::count(known, term.field) == 0) {
      return std::unexpected(
          fmt::format("{} is not a known field selector: only {}", quote(term.field), fmt::join(known, ", ")));
    }
    RE2::GlobalReplace(&term.value, kEscape, R"(\1)");
    term.negated = verb == "!=";
  }
  return selector;
}

bool FieldSelector::matches(const json::object& object) const {
  return std::ranges::all_of(
      terms_, [&](const Term& term) { return (text_at(object, term.field) == term.value) != term.negated; });
}

std::string FieldSelector::required(std::string_view field) const {
  const auto found =
      std::ranges::find_if(terms_, [&](const Term& term) { return term.field == field && !term.negated; });
  return found == terms_.end() ? std::string() : found->value;
}

}  // namespace kedge

#include "daemon/api/selector.h"

#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/schema/text.h"

namespace kedge {

std::expected<Selector, std::string> Selector::parse(std::string_view text) {
  static const RE2 kEquality(R"(\s*([\w./-]+)\s*(==?|!=)\s*([^\s,=!()]*)\s*(?:,|$))");
  static const RE2 kSet(R"(\s*([\w./-]+)\s+(in|notin)\s*\(([^()]*)\)\s*(?:,|$))");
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
    const bool holds = value && (term.values.empty() || std::ranges::count(term.values, text_of(value)) > 0);
    return holds != term.negated;
  });
}

}  // namespace kedge

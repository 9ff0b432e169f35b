#include "reconcilers/schema/import/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return c >= 'a' && c <= 'z'; }

bool ends_in_any(std::string_view text, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return text.ends_with(ending); });
}

// An acronym ends before the capital that starts the next word, and keeps the s of its plural.
bool starts_word(std::string_view name, std::size_t at) {
  if (at == 0 || !is_capital(name[at])) return false;
  if (!is_capital(name[at - 1])) return true;
  const auto rest = name.substr(at + 1);
  return !rest.empty() && is_small(rest[0]) && (rest[0] != 's' || (rest.size() > 1 && is_small(rest[1])));
}

}  // namespace

std::string singular(std::string_view text) {
  if (text.ends_with("ies")) return std::string(text.substr(0, text.size() - 3)) + "y";
  if (ends_in_any(text, {"sses", "xes", "tches", "shes", "nches", "liases", "Buses", "tatuses"})) {
    text.remove_suffix(2);
  } else if (text.size() > 2 && text.ends_with('s') && !ends_in_any(text, {"ss", "tatus", "lias"})) {
    text.remove_suffix(1);
  }
  return std::string(text);
}

std::string capitalized(std::string_view text) {
  std::string result(text);
  if (!result.empty() && is_small(result[0])) result[0] = static_cast<char>(std::toupper(result[0]));
  return result;
}

std::string camel(std::string_view snake) {
  std::string result;
  for (const auto& word : split(snake, '_')) result += result.empty() ? word : capitalized(word);
  return result;
}

Words words_of(std::string_view name) {
  Words words(1);
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool is_gap = name[at] == '_' || name[at] == '-';
    if ((is_gap || starts_word(name, at)) && !words.back().empty()) words.emplace_back();
    if (!is_gap) words.back() += name[at];
  }
  for (auto& word : words) word = singular(lower(word));
  return words;
}

std::string stem_of(std::string_view name) { return fmt::to_string(fmt::join(words_of(name), "")); }

std::string without_ref(std::string_view name) {
  if (name.ends_with("Refs")) return std::string(name.substr(0, name.size() - 4));
  return std::string(name.ends_with("Ref") ? name.substr(0, name.size() - 3) : name);
}

}  // namespace kedge::importing

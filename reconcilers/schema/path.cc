#include "reconcilers/schema/path.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

bool is_plain(std::string_view key) {
  return !key.empty() && std::ranges::all_of(key, [](unsigned char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
  });
}

bool take_bracket(re2::StringPiece& rest, Path& path) {
  static const RE2 kQuoted(R"re(\[("(?:[^"\\]|\\.)*")\])re");
  static const RE2 kItem(R"(\[([\w-]+)=([^\]]+)\])");
  std::string key;
  std::string value;
  if (RE2::Consume(&rest, kItem, &key, &value)) {
    path.push_back({key, value});
    return true;
  }
  const auto text = RE2::Consume(&rest, kQuoted, &key) ? parse_json(key) : std::nullopt;
  if (text) path.push_back({text_of(&*text)});
  return text.has_value();
}

}  // namespace

std::string child_path(std::string_view path, std::string_view key) {
  if (!is_plain(key)) return fmt::format("{}[{}]", path, to_text(json::value(key)));
  return path.empty() ? std::string(key) : joined({path, ".", key});
}

std::string index_path(std::string_view path, std::size_t index) { return fmt::format("{}[{}]", path, index); }

std::string item_path(std::string_view path, std::string_view key, std::string_view value) {
  return fmt::format("{}[{}={}]", path, key, value);
}

bool covers(std::string_view outer, std::string_view path) {
  return path.starts_with(outer) &&
         (path.size() == outer.size() || path[outer.size()] == '.' || path[outer.size()] == '[');
}

std::optional<std::vector<Path>> parse_paths(std::string_view text) {
  static const RE2 kFirst(R"([\s,]*([\w-]+))");
  static const RE2 kNext(R"(\.([\w-]+))");
  static const RE2 kEnd(R"([ \t]*(?:[,\r\n][\s,]*|$))");
  std::vector<Path> paths;
  for (re2::StringPiece rest(text); !rest.empty();) {
    std::string key;
    if (!RE2::Consume(&rest, kFirst, &key)) return std::nullopt;
    auto& path = paths.emplace_back();
    path.push_back({key});
    while (!RE2::Consume(&rest, kEnd)) {
      if (RE2::Consume(&rest, kNext, &key)) {
        path.push_back({key});
      } else if (!take_bracket(rest, path)) {
        return std::nullopt;
      }
    }
  }
  return paths;
}

std::string to_text(const Path& path) {
  std::string text;
  for (const auto& step : path) text = step.item ? item_path(text, step.key, *step.item) : child_path(text, step.key);
  return text;
}

}  // namespace kedge

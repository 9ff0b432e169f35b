#include "reconcilers/schema/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reconcilers/schema/allowance.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// The lines move to the part, so that a large List is not held twice.
Document part_of(Document& whole, json::value value, const std::string& path) {
  Document part{std::move(value), whole.file};
  for (auto line = whole.lines.lower_bound(path); line != whole.lines.end() && line->first.starts_with(path);
       line = whole.lines.erase(line)) {
    auto inner = std::string_view(line->first).substr(path.size());
    if (inner.starts_with('.')) inner.remove_prefix(1);
    part.lines.emplace(inner, line->second);
  }
  return part;
}

void flatten(Document document, std::vector<Document>& into) {
  const bool is_list = text_in(&document.value, "kind").ends_with("List") &&
                       document.value.get_object().contains("items") && !member(&document.value, "spec");
  auto* items = is_list ? &document.value.get_object()["items"] : &document.value;
  if (is_list && items->is_null()) return;
  if (!items->is_array()) {
    into.push_back(std::move(document));
    return;
  }
  std::size_t index = 0;
  for (auto& item : items->get_array()) {
    flatten(part_of(document, std::move(item), index_path(is_list ? "items" : "", index++)), into);
  }
}

// The line of the first object that there is no room for, or 0. To parse up to it would take seconds. It counts only
// the YAML documents with a line that starts with "kind:", so the parser still has the last word.
std::size_t line_past(std::string_view text, std::size_t room) {
  bool is_counted = false;
  for (std::size_t at = 0, number = 1; at < text.size(); ++number) {
    const auto line = text.substr(at, text.find('\n', at) - at);
    at += line.size() + 1;
    if (line == "---" || line == "---\r" || line.starts_with("--- ")) is_counted = false;
    if (line.starts_with("kind:") && !std::exchange(is_counted, true) && room-- == 0) return number;
  }
  return 0;
}

Documents read_flattened(std::string_view text, const std::string& file, std::size_t most_bytes, Lines lines,
                         Allowance& allowance) {
  if (text.size() > most_bytes) {
    return std::unexpected(fmt::format("{}: is larger than {} MiB; split it", file, most_bytes >> 20));
  }
  if (const auto line = line_past(text, allowance.most_objects - std::min(allowance.objects, allowance.most_objects))) {
    allowance.objects = allowance.most_objects + 1;
    return std::unexpected(fmt::format("{}:{}: {}", file, line, allowance.too_many_objects()));
  }
  // Only the YAML parser reads UTF-16, which is how PowerShell saves JSON too.
  const bool is_utf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  auto read = lower(file).ends_with(".json") && !is_utf16 ? read_json(text, file, lines, allowance)
                                                          : read_yaml(text, file, lines, allowance);
  if (!read) return read;
  std::vector<Document> documents;
  for (auto& document : *read) flatten(std::move(document), documents);
  return documents;
}

}  // namespace

std::string Document::locate(std::string_view path) const {
  for (;;) {
    if (const auto found = lines.find(path); found != lines.end()) return fmt::format("{}:{}", file, found->second);
    if (path.empty()) return file;
    const auto cut = path.find_last_of(".[");
    path = path.substr(0, cut == std::string_view::npos ? 0 : cut);
  }
}

Documents read_yaml(std::string_view text, const std::string& file, Lines lines) {
  auto allowance = Allowance::of_memory();
  return read_yaml(text, file, lines, allowance);
}

Documents read_json(std::string_view text, const std::string& file, Lines lines) {
  auto allowance = Allowance::of_memory();
  return read_json(text, file, lines, allowance);
}

Documents read_manifests(std::string_view text, const std::string& file, Allowance& allowance) {
  return read_flattened(text, file, limits::kFileBytes, Lines::kOfAllValues, allowance);
}

Documents read_manifests(std::string_view text, const std::string& file) {
  Allowance allowance;
  return read_manifests(text, file, allowance);
}

Documents read_dump(std::string_view text, const std::string& file) {
  constexpr std::size_t kLargeBytes = std::size_t{1} << 20;
  Allowance allowance{.most_bytes = std::string::npos, .most_objects = limits::kDumpObjects};
  return read_flattened(text, file, limits::kDumpBytes,
                        text.size() > kLargeBytes ? Lines::kOfObjects : Lines::kOfAllValues, allowance);
}

}  // namespace kedge

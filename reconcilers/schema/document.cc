#include "reconcilers/schema/document.h"

#include <fmt/format.h>

#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

Document part_of(const Document& whole, json::value value, const std::string& path) {
  Document part{std::move(value), whole.file};
  for (auto line = whole.lines.lower_bound(path); line != whole.lines.end() && line->first.starts_with(path); ++line) {
    auto inner = std::string_view(line->first).substr(path.size());
    if (inner.starts_with('.')) inner.remove_prefix(1);
    part.lines.emplace(inner, line->second);
  }
  return part;
}

void flatten(Document document, std::vector<Document>& into) {
  const bool is_list = text_of(member(&document.value, "kind")).ends_with("List") &&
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

Documents read_flattened(std::string_view text, const std::string& file, std::size_t most_bytes, Lines lines) {
  if (text.size() > most_bytes) {
    return std::unexpected(fmt::format("{}: is larger than {} MiB; split it", file, most_bytes >> 20));
  }
  // Only the YAML parser reads UTF-16, which is how PowerShell saves JSON too.
  const bool is_utf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  auto read = lower(file).ends_with(".json") && !is_utf16 ? read_json(text, file, lines) : read_yaml(text, file, lines);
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

Documents read_manifests(std::string_view text, const std::string& file) {
  return read_flattened(text, file, limits::kFileBytes, Lines::kOfAllValues);
}

Documents read_dump(std::string_view text, const std::string& file) {
  constexpr std::size_t kLargeBytes = std::size_t{1} << 20;
  return read_flattened(text, file, limits::kDumpBytes,
                        text.size() > kLargeBytes ? Lines::kOfObjects : Lines::kOfAllValues);
}

}  // namespace kedge

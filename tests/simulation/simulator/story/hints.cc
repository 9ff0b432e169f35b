#include "tests/simulation/simulator/story/hints.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "reconcilers/schema/text.h"

namespace kedge::simulator {
namespace {

void add_hint(Variant& variant, std::string_view key, const json::value& value) {
  const auto marks = key.substr(0, key.find_first_not_of("!=<~?^"));
  auto& hint = variant.fields["spec." + std::string(key.substr(marks.size()))];
  hint = {.values = array_of(&value),
          .is_given = true,
          .always = marks.contains('!') || marks.contains('<'),
          .is_fixed = marks.contains('='),
          .ascends = marks.contains('<'),
          .stays = marks.contains('~'),
          .is_hidden = marks.contains('?'),
          .is_tied = marks.contains('^')};
  const auto word = text_of(&value);
  if (word.starts_with('@')) {
    hint.borrows = word.substr(1);
  } else {
    hint.target = word;
  }
}

Variant extended(Variant variant, const json::object& row) {
  if (const auto* weight = find(row, "weight")) variant.weight = weight->to_number<std::size_t>();
  if (const auto* unlock = find(row, "unlock")) variant.unlock = unlock->as_object();
  if (const auto* annotations = find(row, "annotations")) variant.annotations = annotations->as_object();
  for (const auto& pair : object_of(find(row, "spec"))) add_hint(variant, pair.key(), pair.value());
  for (const auto& path : split(text_at(row, "never"), ' ')) variant.fields["spec." + path].never = true;
  return variant;
}

json::object hint_rows() {
  json::object rows;
  for (const auto& entry : std::filesystem::directory_iterator(KEDGE_HINTS_DIR)) {
    if (entry.path().extension() != ".json") continue;
    std::ostringstream text;
    text << std::ifstream(entry.path()).rdbuf();
    const auto file = parse_object(text.str());
    if (!file) throw std::runtime_error(entry.path().string() + " is not JSON");
    rows.insert(file->begin(), file->end());
  }
  return rows;
}

std::map<std::string, std::vector<Variant>, std::less<>> read_hints() {
  std::map<std::string, std::vector<Variant>, std::less<>> all;
  const auto rows = hint_rows();
  for (const auto& row : rows) {
    auto base = extended({}, row.value().as_object());
    auto& variants = all[row.key()];
    for (const auto& pair : object_of(member(&row.value(), "variants")))
      variants.emplace_back(extended(base, pair.value().as_object())).name = pair.key();
    if (variants.empty()) variants.push_back(std::move(base));
  }
  return all;
}

}  // namespace

const Hint& Variant::of(const Field& field) const {
  static const Hint kNone;
  const auto found = fields.find(field.path);
  return found == fields.end() ? kNone : found->second;
}

const std::vector<Variant>& variants_of(const Kind& kind) {
  static const auto kAll = read_hints();
  static const std::vector<Variant> kPlain(1);
  const auto found = kAll.find(kind.name());
  return found == kAll.end() ? kPlain : found->second;
}

}  // namespace kedge::simulator

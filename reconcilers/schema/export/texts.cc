#include "reconcilers/schema/export/texts.h"

#include <fmt/format.h>

#include <algorithm>

namespace kedge {
namespace {

constexpr std::string_view kLabel = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
constexpr std::string_view kSegment = R"([^\x00-\x20/\x7f]+)";
constexpr std::string_view kAnyText = R"([^\x00-\x1f\x7f]+)";
constexpr std::string_view kDotsOrDash = R"((^|/)(\.\.?|-)(/|$))";
constexpr std::string_view kDuration = R"([0-9]{1,11}(\.[0-9]{1,9})?s)";
constexpr std::string_view kTime =
    "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){2}"
    R"((\.[0-9]+)?(Z|[-+][0-9]{2}:[0-9]{2}))";

std::string whole(std::string_view pattern) { return fmt::format("^({})$", pattern); }
std::string whole_or_empty(std::string_view pattern) { return fmt::format("^({})?$", pattern); }

Schema matching(std::string pattern, std::string description = {}) {
  auto text = Schema::of(Schema::Type::kString, std::move(description));
  text.pattern = std::move(pattern);
  return text;
}

// Text made of segments of a resource's name.
Schema segments(std::string pattern) {
  auto text = matching(std::move(pattern));
  text.none_of = {{.pattern = std::string(kDotsOrDash)}};
  return text;
}

bool takes_any_path(const NameTemplate& spelling) { return spelling.text().contains(kAnyPath); }

std::string pattern_of(const NameTemplate& spelling) {
  // RE2::QuoteMeta also escapes characters that JavaScript allows no backslash before.
  std::string literal;
  bool in_hole = false;
  for (const char letter : spelling.text()) {
    in_hole = letter == '{' || (in_hole && letter != '}');
    if (!in_hole && std::string_view(R"(\^$.|?*+()[])").contains(letter)) literal += '\\';
    literal += letter;
  }
  Parameters holes = {{"scope", "(global|(regions|zones)/[a-z0-9-]+)"},
                      {std::string(kRoot), std::string(kRootPattern)},
                      {"project", "([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]{0,62}"}};
  for (const auto& hole : spelling.parameters()) holes.emplace(hole, hole == kAnyPath ? kAnyText : kSegment);
  const auto link = "//host/" + spelling.text();
  const bool may_be_link = relative_name(link) == spelling.text() && !takes_any_path(spelling);
  return (may_be_link ? "((https:)?//.*/)?" : "") + expand(literal, holes);
}

}  // namespace

Schema object_name_schema(std::string description) {
  auto name = matching(fmt::format(R"(^{0}(\.{0})*$)", kLabel), std::move(description));
  name.max_length = 253;
  return name;
}

Schema namespace_name_schema(std::string description) {
  auto name = matching(fmt::format("^{}$", kLabel), std::move(description));
  name.max_length = 63;
  return name;
}

Schema metadata_schema(bool namespaced) {
  auto metadata = Schema::of(Schema::Type::kObject, "Which object this is.");
  metadata.required = {"name"};
  metadata.properties["name"] = object_name_schema("The object's name.");
  if (namespaced) metadata.properties["namespace"] = namespace_name_schema("The object's namespace.");
  for (const auto* name : {"annotations", "labels"}) {
    metadata.properties[name] = Schema::map_of(Schema::of(Schema::Type::kString));
  }
  return metadata;
}

Schema text_schema(const pb::ApiField& api) {
  if (api.type() == pb::ApiField::DURATION) return matching(whole_or_empty(kDuration));
  if (api.type() == pb::ApiField::TIMESTAMP) return matching(whole_or_empty(kTime));
  auto text = Schema::of(Schema::Type::kString);
  // Google adds values, so `validate` only warns of one that looks like an enum's.
  if (!api.values().empty()) {
    text.any_of = {{.values = json::array(api.values().begin(), api.values().end())},
                   {.pattern = whole_or_empty("[A-Z][A-Z0-9_]*")}};
  }
  return text;
}

const json::array& listed_values(const Schema& schema) {
  const bool is_open = schema.any_of.size() == 2 && !schema.any_of.back().pattern.empty();
  return is_open && schema.values.empty() ? schema.any_of.front().values : schema.values;
}

Schema parameter_schema(const Kind& kind, const pb::SpecField& spec) {
  if (spec.parameter() != "id") {
    const auto parts = fmt::format("{}{}", kSegment, spec.takes_slash() ? fmt::format("(/{})*", kSegment) : "");
    auto text = segments(spec.default_parameter().empty() ? whole(parts) : whole_or_empty(parts));
    if (spec.takes_slash()) text.none_of.front().pattern += fmt::format("|{}", kSlashInName);
    return text;
  }
  // Under another name than resourceID, an empty one counts as left out.
  const auto anchored = spec.name() == "resourceID" ? whole : whole_or_empty;
  auto id = segments(anchored(kSegment));
  if (!kind.api().id_pattern().empty()) {
    id.all_of = {{.pattern = std::exchange(id.pattern, anchored(kind.api().id_pattern()))}};
  }
  return id;
}

Schema external_schema(const Field& reference) {
  std::vector<std::string> patterns;
  for (const auto& spelling : reference.spellings) {
    if (auto pattern = pattern_of(spelling); std::ranges::count(patterns, pattern) == 0) patterns.push_back(pattern);
  }
  auto external = segments(whole(fmt::to_string(fmt::join(patterns, "|"))));
  if (std::ranges::any_of(reference.spellings, takes_any_path)) external.none_of.clear();
  external.description = fmt::format("The resource's name in the cloud: `{}`.", reference.spec->reference().format());
  return external;
}

}  // namespace kedge

#include "reconcilers/schema/import/resource_name.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

bool is_hole(std::string_view segment) { return segment.find_first_of("{[*<") == 0; }

// A document without flatPath says by a parameter's pattern which segments that parameter stands for.
std::string outline_of(const json::object& method) {
  static const RE2 kHole(R"(\{[^{}]*\})");
  static const RE2 kAnySegment(R"(\[\^/\][+*]|\.[+*])");
  auto path = text_at(method, "flatPath");
  if (path.empty()) path = text_at(method, "path");
  for (const auto& pair : object_of(method.if_contains("parameters"))) {
    const auto hole = fmt::format("{{+{}}}", std::string_view(pair.key()));
    auto pattern = text_in(&pair.value(), "pattern");
    if (!path.contains(hole) || !pattern.starts_with('^') || !pattern.ends_with('$')) continue;
    RE2::GlobalReplace(&pattern, kAnySegment, "{}");
    path.replace(path.find(hole), hole.size(), pattern.substr(1, pattern.size() - 2));
  }
  RE2::GlobalReplace(&path, kHole, "{}");
  return path;
}

// The version ends it, or else what comes before a project.
std::size_t prefix_length(const std::vector<std::string>& segments) {
  static const RE2 kVersion(R"(v\d\w*|alpha|beta)");
  std::size_t length = 0;
  for (std::size_t i = 0; i < segments.size() && !is_hole(segments[i]); ++i) {
    if (RE2::FullMatch(segments[i], kVersion)) length = i + 1;
    if (segments[i] == "projects") length = i;
  }
  return length;
}

}  // namespace

std::string with_named_holes(std::string_view name) {
  std::set<std::string> taken = {"id", "name", "collection", "scope", "value"};
  auto segments = split(name, '/');
  for (std::size_t i = 1; i < segments.size(); ++i) {
    if (!is_hole(segments[i])) continue;
    auto hole = is_hole(segments[i - 1]) ? "part" : singular(segments[i - 1]);
    while (!taken.insert(hole).second) hole += "Id";
    segments[i] = "{" + hole + "}";
  }
  return fmt::to_string(fmt::join(segments, "/"));
}

std::expected<ResourceName, std::string> ResourceName::of(const json::object& get, const Placement& placement) {
  ResourceName name;
  name.outline_ = outline_of(get);
  auto segments = split(name.outline_, '/');
  const auto length = static_cast<std::ptrdiff_t>(prefix_length(segments));
  for (auto each = segments.begin(); each != segments.begin() + length; ++each) name.prefix_ += *each + "/";
  segments.erase(segments.begin(), segments.begin() + length);
  if (segments.size() > 2 && is_hole(segments[0]) && is_hole(segments[1])) segments[0] = placement.root;
  if (segments.size() < 2 || segments.back() != "{}")
    return std::unexpected("its URL does not end in an id, so it is no collection of resources");
  static const RE2 kRegular(R"(([\w.-]+/)+\{\}(/([\w.-]+/)+\{\})*)");
  const auto outline = fmt::to_string(fmt::join(segments, "/"));
  if (!RE2::FullMatch(outline, kRegular)) return std::unexpected("its URL does not say what each part of a name is");
  name.text_ = with_named_holes(outline.substr(0, outline.rfind('/'))) + "/{id}";
  return name;
}

std::string ResourceName::scoped() const {
  static const RE2 kScope(R"(^(projects/\{project\})/(global|regions/\{region\}|zones/\{zone\})/)");
  auto text = text_;
  RE2::Replace(&text, kScope, R"(\1/{scope}/)");
  return text;
}

std::string ResourceName::collection() const {
  const auto segments = split(text_, '/');
  return segments[segments.size() - 2];
}

std::optional<std::string> ResourceName::path_of(const json::object& method) const {
  static const RE2 kVerb(R"(([:/]\w+)?)");
  const auto outline = outline_of(method);
  const auto parent = outline_.substr(0, outline_.rfind('/'));
  if (outline.starts_with(outline_) && RE2::FullMatch(outline.substr(outline_.size()), kVerb))
    return "{name}" + outline.substr(outline_.size());
  if (outline.starts_with(parent) && RE2::FullMatch(outline.substr(parent.size()), kVerb))
    return "{collection}" + outline.substr(parent.size());
  return std::nullopt;
}

}  // namespace kedge::importing

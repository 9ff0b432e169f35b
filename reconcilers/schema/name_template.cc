#include "reconcilers/schema/name_template.h"

#include <re2/re2.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace kedge {
namespace {

// Joins the literal parts of the text and its holes, each as the given function renders it.
template <class Literal, class Hole>
std::string render(std::string_view text, Literal literal, Hole hole) {
  std::string result;
  if (text.contains('{')) result.reserve(2 * text.size());
  for (;;) {
    const auto open = text.find('{');
    const auto close = text.find('}', open);
    if (close == std::string_view::npos) return std::move(result += literal(text));
    result += literal(text.substr(0, open));
    result += hole(text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
}

std::string_view as_is(std::string_view text) { return text; }

std::string value_of(std::string_view hole, const Parameters& values) {
  const auto found = values.find(hole);
  return found == values.end() ? "{" + std::string(hole) + "}" : found->second;
}

std::string value_or_empty(std::string_view hole, const Parameters& values) {
  auto value = value_of(hole, values);
  return value == "_" && hole != "id" && hole != "value" ? "" : value;
}

}  // namespace

NameTemplate::NameTemplate(std::string text) : text_(std::move(text)), parameters_(parameters_in(text_)) {
  pattern_ = std::make_shared<const RE2>(render(
      text_, [](std::string_view part) { return RE2::QuoteMeta(part); },
      [](std::string_view hole) -> std::string {
        if (hole == kRoot) return "(" + std::string(kRootPattern) + ")";
        return hole == "scope"    ? "(global|(?:regions|zones)/[a-z0-9-]+)"
               : hole == kAnyPath ? "([^[:cntrl:]]+)"
                                  : "([^/]+)";
      }));
}

std::optional<Parameters> NameTemplate::match(std::string_view name) const {
  std::vector<re2::StringPiece> groups(parameters_.size() + 1);
  if (!pattern_->Match(name, 0, name.size(), RE2::ANCHOR_BOTH, groups.data(), static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  Parameters values;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    std::string value(groups[i + 1]);
    if (parameters_[i] != "scope" && !parameters_[i].ends_with('*') && !is_segment(value)) return std::nullopt;
    if (values.try_emplace(parameters_[i], value).first->second != value) return std::nullopt;
  }
  return values;
}

std::vector<std::string> parameters_in(std::string_view text) {
  std::vector<std::string> names;
  render(text, as_is, [&](std::string_view hole) -> std::string_view { return names.emplace_back(hole); });
  return names;
}

bool is_segment(std::string_view text) {
  // To Google's APIs a lone dash means "all of them".
  return !text.empty() && text != "." && text != ".." && text != "-" &&
         std::ranges::none_of(text, [](unsigned char c) { return c <= ' ' || c == '/' || c == 0x7F; });
}

std::string expand(std::string_view text, const Parameters& values) {
  return render(text, as_is, [&](std::string_view hole) { return value_of(hole, values); });
}

std::string expand_url(std::string_view text, const Parameters& values) {
  const auto in_path = [&](std::string_view hole) {
    if (hole != "name" && hole != "collection" && hole != "scope" && hole != kRoot)
      return escape_for_url(value_of(hole, values));
    return boost::urls::encode(value_of(hole, values), boost::urls::unreserved_chars + "/@");
  };
  const auto in_query = [&](std::string_view hole) { return escape_for_url(value_or_empty(hole, values)); };
  const auto mark = std::min(text.find('?'), text.size());
  return render(text.substr(0, mark), as_is, in_path) + render(text.substr(mark), as_is, in_query);
}

std::string expand_value(std::string_view text, const Parameters& values) {
  return render(text, as_is, [&](std::string_view hole) { return value_or_empty(hole, values); });
}

std::string scope_of(std::string_view location) {
  static const RE2 kZone(".*[0-9]-[a-z]");
  if (location == "global") return "global";
  return (RE2::FullMatch(location, kZone) ? "zones/" : "regions/") + std::string(location);
}

std::string region_of(std::string_view location) {
  return std::string(scope_of(location).starts_with("zones/") ? location.substr(0, location.rfind('-')) : location);
}

std::string escape_for_url(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

std::string_view relative_name(std::string_view link) {
  if (!link.starts_with("https://") && !link.starts_with("//")) return link;
  const auto root = std::min({link.find("/projects/"), link.find("/folders/"), link.find("/organizations/")});
  return root == std::string_view::npos ? link : link.substr(root + 1);
}

}  // namespace kedge

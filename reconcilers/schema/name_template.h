#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace kedge {

using Parameters = std::map<std::string, std::string, std::less<>>;

// The hole of a reference that takes a name of any form, as it is.
inline constexpr std::string_view kAnyPath = "path*";

// The hole of a name that may lie in a project, a folder, an organization or a billing account. It takes two segments.
inline constexpr std::string_view kRoot = "root*";
inline constexpr std::string_view kRootPattern =
    "(?:projects|folders|organizations|billingAccounts)/[a-zA-Z0-9][-a-zA-Z0-9.:]*";

// Text with holes: "projects/{project}/topics/{id}".
class NameTemplate {
 public:
  explicit NameTemplate(std::string text = {});

  const std::string& text() const { return text_; }
  const std::vector<std::string>& parameters() const { return parameters_; }

  // A hole takes one segment of a path: no slash, space or control character, and neither "." nor "..".
  std::optional<Parameters> match(std::string_view name) const;

 private:
  std::string text_;
  std::vector<std::string> parameters_;
  std::shared_ptr<const re2::RE2> pattern_;
};

std::vector<std::string> parameters_in(std::string_view text);
bool is_segment(std::string_view text);

// A hole with no value stays as it is.
std::string expand(std::string_view text, const Parameters& values);

// The same for a URL's path and query, with the values escaped. {name} and {collection} keep their slashes.
std::string expand_url(std::string_view text, const Parameters& values);
// For a body. There and in a query, "_" stands for a part of a name that is empty.
std::string expand_value(std::string_view text, const Parameters& values);
// "global", "regions/R" or "zones/Z".
std::string scope_of(std::string_view location);
// The region of a zone; any other location as it is.
std::string region_of(std::string_view location);
std::string escape_for_url(std::string_view text);

// In a resource's name, it stands for a slash within a parameter that takes one.
inline constexpr std::string_view kSlashInName = "%2F";

// The relative name within a link such as https://www.googleapis.com/compute/v1/projects/p/... or //service/projects/p.
std::string_view relative_name(std::string_view link);

}  // namespace kedge

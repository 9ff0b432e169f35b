#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "reconcilers/schema/json.h"

namespace kedge {

// Levels of fields in a resource, past which a value is left open. A CRD of more would be too deep to read back.
inline constexpr std::size_t kTerraformDepth = 16;
// Levels of JSON in the file, past which it is refused.
inline constexpr std::size_t kTerraformNesting = 512;

// An attribute or a block of a Terraform resource, the item of a collection, or the resource itself.
struct TerraformField {
  // A set and a tuple are lists, and a block of at most one item is an object.
  enum class Type { kDynamic, kBool, kNumber, kString, kList, kMap, kObject };

  std::string name;
  Type type = Type::kDynamic;
  std::vector<TerraformField> fields;  // of an object
  std::vector<TerraformField> each;    // One, in a list or a map.
  std::optional<std::int64_t> min_items, max_items;

  std::string description;
  std::string deprecation;  // the provider's reason, if it gives one
  bool is_deprecated = false;
  bool is_required = false;
  bool is_output = false;  // computed, and not to be set
  bool is_sensitive = false;
};

// The output of `terraform providers schema -json`. A resource is checked only when it is asked for.
class ProviderSchemas {
 public:
  // The error starts with the file.
  static std::expected<ProviderSchemas, std::string> read(std::string_view text, const std::string& file);

  bool has(std::string_view type) const { return !providers_of(type).empty(); }

  // Of a type that it has. The error and the warnings read "file: path: what is wrong".
  std::expected<TerraformField, std::string> resource(std::string_view type, std::vector<std::string>& warnings) const;

  const std::string& file() const { return file_; }

 private:
  ProviderSchemas(json::value root, std::string file) : root_(std::move(root)), file_(std::move(file)) {}

  const json::value* definition(std::string_view provider, std::string_view type) const;
  // The one to use is first.
  std::vector<std::string> providers_of(std::string_view type) const;

  json::value root_;
  std::string file_;
};

}  // namespace kedge

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "reconcilers/schema/document.h"
#include "reconcilers/schema/limits.h"

// A value takes far more room in memory than in a file, so a bound on bytes alone does not bound the cost of reading.
namespace kedge {

// How much may be read, and how much has been. The files of one apply share one.
struct Allowance {
  std::size_t most_bytes = limits::kReadBytes;
  std::size_t most_objects = limits::kApplyObjects;
  std::size_t most_object_values = limits::kObjectValues;
  std::size_t bytes = 0;
  std::size_t objects = 0;

  // For a file that is one large document, such as an API's description.
  static Allowance of_memory() { return {.most_objects = std::string::npos, .most_object_values = std::string::npos}; }

  bool is_spent() const { return bytes > most_bytes || objects > most_objects; }
  std::string too_many_objects() const;
};

// As in document.h, but drawing on the allowance.
Documents read_yaml(std::string_view text, const std::string& file, Lines lines, Allowance& allowance);
Documents read_json(std::string_view text, const std::string& file, Lines lines, Allowance& allowance);
Documents read_manifests(std::string_view text, const std::string& file, Allowance& allowance);

// Tells without parsing the JSON.
bool has_more_values(std::string_view text, std::size_t most);

}  // namespace kedge

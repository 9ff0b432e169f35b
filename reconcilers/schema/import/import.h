#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/import/discovery.h"
#include "reconcilers/schema/import/kind_text.h"
#include "reconcilers/schema/model/crd.h"
#include "reconcilers/schema/terraform/service_mapping.h"
#include "reconcilers/schema/typed/descriptors.h"

// Makes a kind file from Google's description of an API. docs/importing-a-kind.md gives the rules.
namespace kedge::importing {

struct Order {
  std::string resource;  // "projects.topics"
  std::string kind;      // Left out, it is the CRD's, or follows from the resource.
  std::optional<Descriptors> descriptors;
  std::optional<Crd> crd;
  std::vector<MappingEntry> mapping;  // the entries of the CRD's kind
};

struct Imported {
  std::string kind;
  Entry file;
  std::vector<std::string> notes;  // Each reads "place: what a person has to look at".

  // A file that loads.
  std::string text() const;
  // The same in place of an earlier import's, with what a person has corrected there. The error starts with the line.
  std::expected<std::string, std::string> text_over(std::string_view existing);
};

// The error reads "file:line: place: what is wrong".
std::expected<Imported, std::string> import_kind(const Discovery& discovery, const Order& order);

}  // namespace kedge::importing

#pragma once

#include <expected>
#include <string>
#include <vector>

#include "reconcilers/core/identity.h"

// How to find all the resources of a kind in a project.
namespace kedge {

// The label, among a kind's `calls`, of the one that lists the locations where it can be.
inline constexpr std::string_view kListLocations = "list locations";

struct Listing {
  enum class Way {
    kNone,
    kByProject,
    kByLocation,
    kByParent,
    kWithinParent,  // Its resources are the entries of a map in their parent.
  };
  Way way = Way::kNone;
  std::string path;              // a template below the API's base path, or the key of that map
  const Kind* parent = nullptr;  // for the last two ways
};

Listing listing_of(const Catalog& catalog, const Kind& kind);

struct ListedPage {
  std::vector<Identity> found;
  std::vector<std::string> strangers;  // names that are not of the kind's form, such as Google's own accounts
  std::vector<std::string> unreached;  // places that it says it has left out
};

// `given` are the parameters that the listing was asked with. The error is for a body that is no such page.
std::expected<ListedPage, std::string> read_page(const Kind& kind, const Parameters& given, const json::object& body);

// The places that an answer says it has left out.
std::vector<std::string> unreached_by(const json::object& body);

}  // namespace kedge

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reconcilers/schema/import/draft.h"
#include "reconcilers/schema/import/references.h"
#include "reconcilers/schema/model/schema.h"

namespace kedge::importing {

// A field of a CRD.
struct Wanted {
  std::string name;
  const Schema* schema = nullptr;
  std::optional<Target> target;  // of a reference
  std::string alias;             // its name without the words that only repeat the kind's
};

// An API field that one may map to: one of an object's own, or of an object within it.
struct Offer {
  pb::ApiField* field = nullptr;
  std::string path;  // from that object
  std::string prose;
};

// Whether a value of the one is a value of the other.
bool fits(const Schema& schema, const pb::ApiField& field);

// Pairs them by name, the surer rules first. A rule that leaves a choice pairs nothing, and no offer is taken twice.
std::map<std::string, Offer> match_fields(const std::vector<Wanted>& wanted, std::vector<Offer> offers);

}  // namespace kedge::importing

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "proto/event.pb.h"
#include "reconcilers/core/locate.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

namespace kedge {

using Paths = std::set<std::string, std::less<>>;
using Values = std::map<std::string, std::string, std::less<>>;  // JSON, by path

// The side of the three-way diff that is neither desired nor live: what earlier manifests and writes left behind.
struct Ownership {
  Paths owned;
  Values values;  // as last written, of the fields that a read cannot judge
  Paths cleared;  // by the last write
  std::vector<std::string> ignored;
  bool keep_on_remove = false;
  bool imported = false;  // What has no value yet is taken to be as the manifest says.
};

struct Difference {
  pb::Change change;
  const Field* field = nullptr;
  std::string api_field;       // the field or view that it lies in, as a dotted path that ends at a list or a map
  std::string value;           // for Values once it is written; empty for a field that reads can judge
  std::string refusal;         // why it cannot be written
  bool needs_consent = false;  // though it destroys no data
};

struct Diff {
  std::vector<Difference> differences;
  json::object resource;  // the writable part of the live resource, with the differences made up
  Parameters query;       // of a create
  // The API fields that are cleared to make way for another, by that other.
  std::multimap<std::string, std::string> displaced;
  Paths owned;                     // from now on
  Values values;                   // from now on, before any write
  std::vector<std::string> spent;  // what only a create sends, and is no longer as it was sent
};

// Compares by meaning. With no `live`, it gives what a create must send.
Diff diff(const Kind& kind, const Identity& identity, const json::object& desired, const json::object* live,
          Ownership ownership, ProjectNumbers& numbers);

}  // namespace kedge

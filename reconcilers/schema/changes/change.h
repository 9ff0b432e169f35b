#pragma once

#include <string>
#include <vector>

#include "reconcilers/schema/model/crd.h"

// A change is safe if every object that was valid stays valid and means what it meant, and if whoever reads a status
// can count on what they could before. What cannot be shown to be safe is breaking. Descriptions do not count.
namespace kedge {

struct SchemaChange {
  bool is_breaking = false;
  std::string path;  // `[*]` stands for any item or map value
  std::string message;
  std::string kind;     // "Team.example.com"
  std::string version;  // empty for a change to the kind as a whole
};

// Of the schemas of whole objects.
std::vector<SchemaChange> schema_changes(const Schema& before, const Schema& after);

// CRDs are matched by group and kind.
std::vector<SchemaChange> crd_changes(const std::vector<Crd>& before, const std::vector<Crd>& after);

}  // namespace kedge

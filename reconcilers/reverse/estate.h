#pragma once

#include <string>
#include <vector>

#include "reconcilers/reverse/reverse.h"

namespace kedge {

struct LivePolicy {
  const Kind* kind = nullptr;  // of the resource
  Identity identity;
  json::object policy;
};

// What has been read of one project.
struct Estate {
  std::string project;
  std::string project_number;  // may be empty
  std::vector<LiveResource> resources;
  std::vector<LivePolicy> policies;
  const Kind* grant_kind = nullptr;  // in which the policies are written
};

struct Exported {
  json::array manifests;
  std::vector<std::string> notes;  // on what they leave out
};

// Gives each resource a name, and turns references between them into names. `space` may be empty, for none.
Exported manifests_for(const Catalog& catalog, Estate estate, const std::string& space);

}  // namespace kedge

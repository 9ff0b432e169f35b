#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/event.pb.h"
#include "reconcilers/core/object.h"
#include "reconcilers/core/step.h"

namespace kedge {

struct Decision {
  pb::Findings findings;  // The status among them gives the reason for the steps.
  // Never empty. The daemon takes the first, and decides again; those after it are what would follow if all went well.
  std::vector<Step> steps;
  std::vector<pb::Change> changes;  // how the cloud differs from the manifest, whether or not that will be written
  bool blocked = false;             // What the manifest asks for cannot be worked out, or cannot be done.
  bool is_writing = false;          // Its last write has yet to end.
  std::string credentials;          // the vault's reference to those that the steps use, unless they are the daemon's
  std::string space;                // the namespace on whose behalf the steps are taken, if it is not the object's
  std::string project;              // whose quota the steps use

  // Set where it rests on one read, and would be decided the same whenever that read is answered the same again.
  struct Resync {
    Read read;
    std::int64_t interval_ms = 0;
  };
  std::optional<Resync> resync;
};

// What to do next for the object. It is pure, and to decide again from its own findings gives the same.
Decision decide(const World& world, const Object& object, std::int64_t now_ms);

}  // namespace kedge

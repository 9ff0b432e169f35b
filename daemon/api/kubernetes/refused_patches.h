#pragma once

#include <deque>
#include <string>

#include "reconcilers/schema/key.h"

namespace kedge {
struct ApiRequest;
}

namespace kedge::kubernetes {

// `kubectl apply --force` answers a refused patch, even one with a mere slip, by deleting the object. That request
// differs from a prune's only in following the refusal, in the same run of kubectl.
class RefusedPatches {
 public:
  void note(const ApiRequest& request, const Key& key);
  bool precede(const ApiRequest& request, const Key& key) const;

 private:
  std::deque<std::string> marks_;  // the last limits::kRefusedPatches
};

}  // namespace kedge::kubernetes

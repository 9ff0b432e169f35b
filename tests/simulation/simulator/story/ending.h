#pragma once

#include "tests/simulation/simulator/story/watch.h"

namespace kedge::simulator {

// Does what kedge has cause to wait for, until the cloud is as the manifests say. Then it expects no more writes.
void end_story(Cast& cast, CloudWatch& watch);

}  // namespace kedge::simulator

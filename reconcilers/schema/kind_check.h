#pragma once

#include <string>

#include "reconcilers/schema/kind.h"

namespace kedge {

// The first thing in a kind's file that the reconciler could not run, or "".
std::string find_fault(const Kind& kind);

}  // namespace kedge

#pragma once

#include <optional>

#include "reconcilers/core/admit.h"

namespace kedge {

// Swaps each secret of the manifest for its reference. "(sensitive)" keeps the one that is stored.
void seal_manifest(Manifest& manifest, const std::optional<Object>& stored, const Seal& seal, Problems& problems);

}  // namespace kedge

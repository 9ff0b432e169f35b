#pragma once

#include <expected>
#include <string>
#include <vector>

#include "reconcilers/schema/model/crd.h"

namespace kedge {

// The CRDs in files, folders or "-", and those of the kind files there. There is at least one, and one at most for
// each kind. Other documents are passed over with a warning.
std::expected<std::vector<Crd>, std::string> read_crd_files(const std::vector<std::string>& paths);

}  // namespace kedge

#pragma once

#include <expected>
#include <string>

#include "daemon/engine/inventory.h"
#include "daemon/shell/config.h"

namespace kedge {

// Drives the inventory to its end. The error is about the set-up.
std::expected<void, std::string> take_inventory(const Config& config, Inventory& inventory);

}  // namespace kedge

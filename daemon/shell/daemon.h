#pragma once

#include <expected>
#include <filesystem>
#include <string>

#include "daemon/shell/config.h"

namespace kedge {

// Runs until SIGTERM or SIGINT. The error says why it could not start, or could not go on.
std::expected<void, std::string> serve(const std::filesystem::path& data_dir, Config config);

}  // namespace kedge

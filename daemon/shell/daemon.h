#pragma once

#include <expected>
#include <filesystem>
#include <string>

#include "daemon/shell/reload.h"

namespace kedge {

// Runs until SIGTERM or SIGINT, and reloads on SIGHUP. The error says why it could not start, or could not go on.
std::expected<void, std::string> serve(const std::filesystem::path& data_dir, ConfigSource source);

}  // namespace kedge

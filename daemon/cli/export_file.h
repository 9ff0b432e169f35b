#pragma once

#include "daemon/engine/export.h"

namespace kedge {

// Reads what --file names, or standard input for "-". The error names the file and the line.
std::expected<std::unique_ptr<Export>, std::string> load_export(const std::string& file);

}  // namespace kedge

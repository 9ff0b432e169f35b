#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/shell/config.h"

// What the value of each setting must be, whether it comes from the file or from a flag.
namespace kedge {

// Each setting that is one word or one path. It returns what is wrong, or "".
using Setter = std::string (*)(Config&, const std::string&);

const std::map<std::string, Setter, std::less<>>& setters();

// Each returns what is wrong, or "".
std::string check_account(const std::string& value);
std::string check_project(const std::string& value);

// What is wrong with that value for that setting, or "".
std::string check_setting(const std::string& name, const std::string& value);

// "500ms", "2s", "1h30m", "90d" or "0".
std::optional<std::int64_t> parse_duration_ms(std::string_view text);

}  // namespace kedge

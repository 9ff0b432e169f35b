#pragma once

#include <functional>
#include <map>
#include <string>

#include "daemon/shell/config.h"

// What the value of each setting must be, whether it comes from the file or from a flag.
namespace kedge {

// Each setting that is one word or one path. It returns what is wrong, or "".
using Setter = std::string (*)(Config&, const std::string&);

const std::map<std::string, Setter, std::less<>>& setters();

// Each returns what is wrong, or "".
std::string check_account(const std::string& value);
std::string check_project(const std::string& value);

}  // namespace kedge

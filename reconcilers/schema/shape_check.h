#pragma once

#include <string>
#include <vector>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/problems.h"

// Checks on the shape of what a user wrote. Each reports what is wrong, and returns whether the value can be used.
// None repeats the value in its message, since it may be a secret.
namespace kedge {

bool expect_text(const json::value& value, const std::string& path, Problems& problems);
bool expect_bool(const json::value& value, const std::string& path, Problems& problems);
bool expect_number(const json::value& value, const std::string& path, Problems& problems);
bool expect_list(const json::value& value, const std::string& path, Problems& problems);
bool expect_mapping(const json::value& value, const std::string& path, Problems& problems);
bool expect_text_map(const json::value& value, const std::string& path, Problems& problems);

// Also turns 50.0 into 50.
bool expect_whole(json::value& value, const std::string& path, Problems& problems);

// A mapping with no other keys than these. Keys with no value are taken out, as Kubernetes does.
bool expect_fields(json::value& value, const std::vector<std::string>& known, const std::string& path,
                   Problems& problems);

}  // namespace kedge

// IAM policies. Each is stored under its resource's name with kPolicySuffix, once it has been written.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/sandbox/kind.h"

namespace kedge::sandbox {

inline constexpr std::string_view kPolicyTable = "policies";
inline constexpr std::string_view kPolicySuffix = ":iam";

// Projects, folders and organizations, which all exist and have nothing here but a policy.
std::vector<Kind> containers();

Answer get_policy(const Subject& subject);
Answer set_policy(const Subject& subject);

// These take the name with its suffix.
json::object stored_policy(Store& store, std::string_view name, Table::View view = Table::View::kCurrent);
// Stores it with no check, under a new etag.
json::object write_policy(Store& store, const std::string& name, json::object policy);

}  // namespace kedge::sandbox

#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "reconcilers/schema/json.h"

namespace kedge::kubernetes {

inline constexpr std::string_view kMergePatch = "application/merge-patch+json";
inline constexpr std::string_view kJsonPatch = "application/json-patch+json";
inline constexpr std::string_view kStrategicPatch = "application/strategic-merge-patch+json";
inline constexpr std::string_view kApplyPatch = "application/apply-patch+yaml";

// RFC 7386.
void merge_patch(json::object& target, const json::object& patch);

// The merge patch that does to the target what this strategic one does. No list that kedge keeps of a Secret or a
// Namespace is merged by key, so only the directives for maps have any effect.
std::expected<json::object, std::string> without_directives(const json::object& target, const json::object& patch);

// RFC 6902. An error quotes no value, since that may be a secret.
std::expected<json::object, std::string> json_patched(json::object target, const json::array& operations);

}  // namespace kedge::kubernetes

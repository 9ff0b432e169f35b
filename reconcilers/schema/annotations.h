#pragma once

#include <string_view>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"
#include "reconcilers/schema/problems.h"

namespace kedge {

// The annotations that change what kedge does. docs/manifests.md describes each.
namespace annotation {
inline constexpr std::string_view kMode = "kedge/mode";
inline constexpr std::string_view kOnRemove = "kedge/on-remove";
inline constexpr std::string_view kIgnoreFields = "kedge/ignore-fields";
inline constexpr std::string_view kAllowDestroy = "kedge/allow-destroy";
inline constexpr std::string_view kRecreate = "kedge/recreate";
inline constexpr std::string_view kProject = "cnrm.cloud.google.com/project-id";
inline constexpr std::string_view kDeletionPolicy = "cnrm.cloud.google.com/deletion-policy";
inline constexpr std::string_view kInterval = "cnrm.cloud.google.com/reconcile-interval-in-seconds";
inline constexpr std::string_view kUnmanaged = "cnrm.cloud.google.com/unmanaged";
inline constexpr std::string_view kExternalName = "crossplane.io/external-name";
inline constexpr std::string_view kCrossplanePaused = "crossplane.io/paused";
}  // namespace annotation

bool is_project(std::string_view text);

// Checks them, and drops other programs' bookkeeping, which may hold copies of secrets. `kind` is null for a Namespace
// or a Secret.
void check_annotations(json::object& annotations, const Kind* kind, Problems& problems);

}  // namespace kedge

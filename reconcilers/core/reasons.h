#pragma once

#include <string>
#include <string_view>

namespace kedge {

// The reasons of the Ready condition. docs/operating.md explains each.
namespace reason {
// Config Connector's.
inline constexpr std::string_view kUpToDate = "UpToDate";
inline constexpr std::string_view kUpdating = "Updating";
inline constexpr std::string_view kUpdateFailed = "UpdateFailed";
inline constexpr std::string_view kDependencyNotFound = "DependencyNotFound";
inline constexpr std::string_view kDependencyNotReady = "DependencyNotReady";
inline constexpr std::string_view kDependencyInvalid = "DependencyInvalid";
inline constexpr std::string_view kDeleting = "Deleting";
inline constexpr std::string_view kDeleteFailed = "DeleteFailed";
inline constexpr std::string_view kManagementConflict = "ManagementConflict";
// Our own.
inline constexpr std::string_view kPending = "Pending";
inline constexpr std::string_view kPaused = "Paused";
inline constexpr std::string_view kDrifted = "Drifted";
inline constexpr std::string_view kNotFound = "NotFound";
inline constexpr std::string_view kNeedsConsent = "NeedsConsent";
inline constexpr std::string_view kWriteLoop = "WriteLoop";
inline constexpr std::string_view kUpgradeHeld = "UpgradeHeld";
inline constexpr std::string_view kSecretLost = "SecretLost";
inline constexpr std::string_view kRolesHeld = "RolesHeld";
}  // namespace reason

inline bool awaits_resume(std::string_view why) { return why == reason::kUpgradeHeld || why == reason::kRolesHeld; }

// Why an object cannot go on.
struct Obstacle {
  std::string_view reason;
  std::string message;
  bool lasting = true;  // It takes a person.
  std::string path;     // in the manifest, if one field is to blame
};

}  // namespace kedge

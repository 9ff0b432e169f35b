#pragma once

#include <cstddef>

// The bounds on what users give us. docs/manifests.md lists them.
namespace kedge::limits {

inline constexpr std::size_t kFileBytes = std::size_t{64} << 20;
inline constexpr std::size_t kDumpBytes = std::size_t{512} << 20;  // a file that is only checked against a schema
inline constexpr std::size_t kObjectBytes = std::size_t{2} << 20;
inline constexpr std::size_t kApplyObjects = 200'000;
inline constexpr std::size_t kApplyBytes = std::size_t{128} << 20;
inline constexpr std::size_t kExportBytes = std::size_t{256} << 20;  // of a journal's export that is read again
inline constexpr std::size_t kNesting = 64;
inline constexpr std::size_t kAliasBytes = std::size_t{16} << 20;  // what a file's aliases may expand to
inline constexpr std::size_t kPauseReasonBytes = 500;              // It is in the status of each paused object.
inline constexpr long kPauseDays = 3650;
inline constexpr std::size_t kProblemsShown = 50;

}  // namespace kedge::limits

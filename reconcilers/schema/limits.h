#pragma once

#include <cstddef>

// The bounds on what users and peers give us. docs/limits.md lists them, and a test holds it against this file.
namespace kedge::limits {

inline constexpr std::size_t kFileBytes = std::size_t{64} << 20;
inline constexpr std::size_t kDumpBytes = std::size_t{512} << 20;  // a file that is only checked against a schema
inline constexpr std::size_t kDumpObjects = 1'000'000;
inline constexpr std::size_t kObjectBytes = std::size_t{2} << 20;
inline constexpr std::size_t kObjectValues = 200'000;
inline constexpr std::size_t kKeyBytes = 1024;
inline constexpr std::size_t kApplyObjects = 200'000;
inline constexpr std::size_t kApplyBytes = std::size_t{128} << 20;
inline constexpr std::size_t kExportBytes = std::size_t{256} << 20;  // of a journal's export that is read again
inline constexpr std::size_t kReadBytes = std::size_t{512} << 20;    // the memory that an apply's files take once read
inline constexpr std::size_t kRequestValues = 5'000'000;             // More than fit into kReadBytes.
inline constexpr std::size_t kAnswerBytes = std::size_t{32} << 20;
inline constexpr std::size_t kAnswerValues = 2'000'000;
inline constexpr std::size_t kConnections = 1024;
inline constexpr std::size_t kHeadBytes = std::size_t{64} << 10;  // of a request or an answer
inline constexpr long kTransferSeconds = 120;                     // for a request to arrive, or a response to leave
inline constexpr std::size_t kTlsConnections = 256;
inline constexpr std::size_t kTlsTransitBytes = std::size_t{256} << 20;  // of all its requests and responses
inline constexpr int kHandshakesPerSecond = 320;
inline constexpr long kStrangerSeconds = 10;  // for a handshake, and again for the head of a request that is refused
inline constexpr long kChainBytes = 16'384;   // of a client's certificates
inline constexpr long kCredentialDays = 3650;
inline constexpr std::size_t kWatchers = 512;
inline constexpr long kWatchSeconds = 1800;  // Clients then open another.
inline constexpr long kWatchWindowSeconds = 300;
inline constexpr std::size_t kWatchBacklogBytes = std::size_t{1} << 20;
inline constexpr std::size_t kWatchWindowBytes = std::size_t{32} << 20;
inline constexpr std::size_t kPatchOperations = 1000;
inline constexpr std::size_t kRefusedPatches = 4096;  // that are remembered, to know the delete of `apply --force`
inline constexpr std::size_t kFieldManagers = 32;
inline constexpr std::size_t kManagerNameBytes = 128;                // Kubernetes's own bound
inline constexpr std::size_t kManagersBytes = std::size_t{8} << 20;  // of one object, with kubectl's annotation
inline constexpr std::size_t kWarningBytes = 512;                    // Clients bound the size of a response's headers.
inline constexpr std::size_t kEventsSearched = 50'000;               // of the journal, for a list of Kubernetes Events
inline constexpr std::size_t kEventsOfObject = 50;
inline constexpr std::size_t kMetricsConnections = 64;
inline constexpr std::size_t kMetricsRequestBytes = 1024;
inline constexpr std::size_t kNesting = 64;
inline constexpr std::size_t kAliasBytes = std::size_t{16} << 20;  // what a file's aliases may expand to
inline constexpr std::size_t kPauseReasonBytes = 500;              // It is in the status of each paused object.
inline constexpr long kPauseDays = 3650;
inline constexpr std::size_t kRoleNameBytes = 63;  // PostgreSQL's own bound
inline constexpr std::size_t kMembers = 10'000;    // of one PostgresServer
inline constexpr std::size_t kProblemsShown = 50;
inline constexpr std::size_t kProblemsSought = 100'000;  // Past it, the rest of a refused apply goes unchecked.

}  // namespace kedge::limits

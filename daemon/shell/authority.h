#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "daemon/api/api.h"
#include "daemon/net/certificates.h"

namespace kedge {

inline constexpr const char* kAuthorityFolder = "access";  // in the data directory

// What a client's certificate stands for.
struct Credential {
  std::string id;  // the start of the certificate's fingerprint
  std::string user;
  Rights rights;
  std::string host;  // the name by which it reaches the daemon
  std::string issued_by;
  std::int64_t issued_ms = 0;
  std::int64_t until_ms = 0;
  std::int64_t revoked_ms = 0;

  // "valid", "expired" or "revoked".
  std::string_view state(std::int64_t now_ms) const;
  bool is_valid(std::int64_t now_ms) const { return state(now_ms) == "valid"; }
};

// kedge's certificate authority and the list of what it has issued, in a folder of their own. A certificate counts only
// while it is on the list, so a list that is lost lets nobody in.
class Authority {
 public:
  using Status = std::expected<void, std::string>;

  // Reads what there is, and writes nothing.
  static std::expected<Authority, std::string> open(std::filesystem::path folder);

  // Makes the key, unless there is one.
  Status establish();
  const net::KeyPair& pair() const { return pair_; }

  // Gives the credential its id. It is on the disk when this returns, and its key is not kept.
  net::Issued issue(Credential& credential);
  // It holds at once, even if it cannot be written.
  Status revoke(const std::vector<std::string>& ids, std::int64_t now_ms);

  // By the fingerprints of their certificates.
  const std::map<std::string, Credential>& credentials() const { return credentials_; }

 private:
  Status save() const;

  std::filesystem::path folder_;
  net::KeyPair pair_;
  std::map<std::string, Credential> credentials_;
};

}  // namespace kedge

#pragma once

#include <sys/types.h>

#include <expected>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "daemon/engine/engine.h"
#include "daemon/shell/config.h"

// Secrets that come from files, and go to files. Only the daemon's config names the places, never a manifest.
namespace kedge {

// Applies a Secret for each folder NAMESPACE/NAME of `secretsDir`, and for systemd's credentials that are named
// secret_NAMESPACE_NAME_KEY. A file that goes, or cannot be read, deletes nothing.
class SecretSources {
 public:
  explicit SecretSources(std::filesystem::path folder);

  // Applies what has changed. Past the first call, a value counts once two calls in a row have seen it, since a file
  // may be caught half written.
  void refresh(Engine& engine, std::int64_t now_ms);

 private:
  using Secrets = std::map<std::string, std::map<std::string, std::string>>;  // by the object's key, then the value's

  std::filesystem::path folder_;
  Secrets credentials_;
  std::optional<Secrets> seen_;
  Secrets applied_;
};

// Keeps FOLDER/NAMESPACE/NAME/KEY, with mode 0640, in step with each connection secret.
class ConnectionFiles {
 public:
  static std::expected<ConnectionFiles, std::string> open(const Config& config);

  // After any change of an object that has, or had, a connection secret.
  void update(const Engine& engine, const std::string& key);

 private:
  std::filesystem::path folder_;
  gid_t group_ = static_cast<gid_t>(-1);
  std::map<std::string, std::filesystem::path> written_;  // by the object's key
};

}  // namespace kedge

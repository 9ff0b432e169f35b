#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <map>
#include <string>

#include "daemon/auth/tokens.h"
#include "daemon/engine/budgets.h"
#include "proto/event.pb.h"
#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/limits.h"

namespace kedge {

// How the daemon, or a plan with no daemon, is set up. docs/operating.md describes each setting.
struct Config {
  pb::Settings settings;
  std::string endpoint;
  std::string credentials;
  std::string socket;
  std::string listen;
  std::string metrics_listen;
  bool config_connector_metrics = false;
  std::string kinds_dir;
  std::string manifests;  // absolute, with its links unresolved
  std::int64_t settle_ms = 2'000;
  bool skip_unsupported = false;
  bool prune = false;
  int prune_percent = 30;
  std::string vault_key;
  std::string secrets_dir;
  std::string connection_dir;
  std::string connection_group;
  std::int64_t history_age_ms = std::int64_t{400} * 86'400'000;  // 0: no bound
  std::uint64_t history_bytes = std::uint64_t{8} << 30;
  Budgets::Options budgets;
  Principal principal;
  std::map<std::string, Principal> namespaces;

  Principal principal_for(const std::string& space) const;
};

// The command line's settings, under the names that the file has for them.
using Overrides = std::map<std::string, std::string>;

// The defaults, then systemd's credentials, then the file, then the command line. `file` may be empty.
std::expected<Config, std::string> load_config(std::string file, const Overrides& overrides);

// The file that the unit's LoadCredential gave under that name, or "".
std::string systemd_credential(const char* name);

}  // namespace kedge

#pragma once

#include <expected>
#include <filesystem>
#include <string>

#include "daemon/engine/engine.h"
#include "daemon/shell/config.h"

namespace kedge {

// Where the daemon's settings come from, at the start and at each SIGHUP.
class ConfigSource {
 public:
  // With no `file`, it is systemd's credential config.yaml, else config.yaml in the unit's ConfigurationDirectory.
  ConfigSource(std::string file, Overrides overrides, const std::filesystem::path& data_dir);

  std::expected<Config, std::string> load() const;
  // What a reload would refuse, as far as the file alone shows.
  std::expected<void, std::string> check() const;
  // Logs what a person might not expect of the source.
  void log_caveats() const;

  // The settings to go on with: the new ones, but for those that take a restart, which it logs. Another folder or
  // endpoint is refused.
  std::expected<Config, std::string> reload(const Config& running);

 private:
  std::string given_;
  std::string credential_;
  std::string in_unit_folder_;
  Overrides overrides_;
  std::filesystem::path default_socket_;
};

// Whether they differ in what an engine, its budgets, its retention or its secret files are given when they are made.
bool needs_new_engine(const Config& running, const Config& next);

// Why the engine's objects could not go on under `next`, or "".
std::string misfit(const Engine& engine, const Config& next);

}  // namespace kedge

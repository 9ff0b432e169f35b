#include "daemon/shell/reload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "daemon/shell/log.h"
#include "daemon/shell/manifest_files.h"
#include "daemon/shell/read_file.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

std::string in_unit_folder() {
  const char* folder = std::getenv("CONFIGURATION_DIRECTORY");
  std::error_code error;
  if (folder == nullptr) return {};
  // One that cannot be looked at is an error, and not one that is missing.
  const auto file = fs::path(folder) / "config.yaml";
  return fs::symlink_status(file, error).type() == fs::file_type::not_found ? "" : file.string();
}

// Puts back the settings that were used to open something. Gives the names of those that had changed.
std::vector<std::string> keep_fixed(const Config& running, Config& next) {
  std::vector<std::string> names;
  const auto keep = [&](const char* name, const auto& old_value, auto& value) {
    if (std::exchange(value, old_value) != old_value) names.emplace_back(name);
  };
  keep("configConnectorMetrics", running.config_connector_metrics, next.config_connector_metrics);
  keep("connectionSecretsDir", running.connection_dir, next.connection_dir);
  keep("connectionSecretsGroup", running.connection_group, next.connection_group);
  keep("credentials", running.credentials, next.credentials);
  keep("kindsDir", running.kinds_dir, next.kinds_dir);
  keep("listen", running.listen, next.listen);
  keep("metricsListen", running.metrics_listen, next.metrics_listen);
  keep("quotaProject", running.principal.quota_project, next.principal.quota_project);
  keep("socket", running.socket, next.socket);
  keep("vaultKey", running.vault_key, next.vault_key);
  return names;
}

}  // namespace

ConfigSource::ConfigSource(std::string file, Overrides overrides, const fs::path& data_dir)
    : given_(std::move(file)),
      credential_(given_.empty() ? systemd_credential("config.yaml") : ""),
      in_unit_folder_(given_.empty() ? in_unit_folder() : ""),
      overrides_(std::move(overrides)),
      default_socket_(data_dir / "kedge.sock") {}

std::expected<Config, std::string> ConfigSource::load() const {
  auto config = load_config(!given_.empty()        ? given_
                            : !credential_.empty() ? credential_
                                                   : in_unit_folder_,
                            overrides_);
  if (config && config->socket.empty()) config->socket = default_socket_;
  return config;
}

void ConfigSource::log_caveats() const {
  if (credential_.empty()) return;
  log_warning(fmt::format("the config is a systemd credential, which changes only with a restart{}",
                          in_unit_folder_.empty() ? "" : fmt::format("; {} is not read", in_unit_folder_)));
}

std::expected<void, std::string> ConfigSource::check() const {
  const auto& file = given_.empty() ? in_unit_folder_ : given_;
  std::error_code error;
  if (fs::exists(file, error) && !fs::is_regular_file(file, error))
    return std::unexpected(file + ": is not a regular file, and cannot be read twice");
  if (credential_.empty() && is_blank_file(file))
    return std::unexpected(file + ": is empty; for the defaults, put a comment in it");
  if (const auto config = load(); !config) return std::unexpected(config.error());
  return {};
}

std::expected<Config, std::string> ConfigSource::reload(const Config& running) {
  // A file that was there must not go missing, or be caught empty, and leave all at its defaults.
  if (given_.empty() && in_unit_folder_.empty()) in_unit_folder_ = in_unit_folder();
  if (const auto checked = check(); !checked) return std::unexpected(checked.error());
  auto next = load();
  if (!next) return next;
  // A `prune` or a `mode` that is meant for another folder or cloud must not hold for this one.
  if (next->manifests != running.manifests || next->endpoint != running.endpoint) {
    return std::unexpected(
        fmt::format("it takes a restart to change {}, and the other settings may be meant for the new one",
                    next->manifests != running.manifests ? "manifests" : "endpoint"));
  }
  log_caveats();
  if (const auto names = keep_fixed(running, *next); !names.empty())
    log_warning(fmt::format("it takes a restart to change {}", fmt::join(names, ", ")));
  return next;
}

bool needs_new_engine(const Config& running, const Config& next) {
  const auto same_quota = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.SerializeAsString() == b.second.SerializeAsString();
  };
  return running.settings.SerializeAsString() != next.settings.SerializeAsString() ||
         running.budgets.enabled != next.budgets.enabled ||
         !std::ranges::equal(running.budgets.quotas, next.budgets.quotas, same_quota) ||
         running.history_age_ms != next.history_age_ms || running.history_bytes != next.history_bytes ||
         running.secrets_dir != next.secrets_dir;
}

std::string misfit(const Engine& engine, const Config& next) {
  const auto world = engine.world();
  const auto last = world.state.started().settings();
  return first_problems(check_start({world.state, world.catalog, last}, {world.state, world.catalog, next.settings}));
}

}  // namespace kedge

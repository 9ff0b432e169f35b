#include "daemon/shell/settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "daemon/net/endpoint.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kLongestSettleMs = 3'600'000;
constexpr int kHighestPort = 65'535;

std::string check_address(const std::string& value) {
  int port = 0;
  const bool fits = RE2::FullMatch(value, R"((?:[\w.*-]*|\[[\w:.%-]*\]):(\d{1,5}))", &port) && port <= kHighestPort;
  return fits ? "" : quote(value) + " is not HOST:PORT, [IPV6]:PORT or :PORT";
}

template <std::string Config::* kMember>
std::string set_text(Config& config, const std::string& value) {
  config.*kMember = value;
  return value.empty() ? "needs a value" : "";
}

template <bool Config::* kMember>
std::string set_truth(Config& config, const std::string& value) {
  config.*kMember = value == "true";
  return value == "true" || value == "false" ? "" : quote(value) + " is neither true nor false";
}

// The journal knows the folder by this path, so all ways to spell it must give the same.
std::string set_manifests(Config& config, const std::string& value) {
  if (value.empty()) return "needs a value";
  std::error_code error;
  const auto path = fs::absolute(value, error).lexically_normal();
  config.manifests = (path.has_filename() ? path : path.parent_path()).string();
  return error ? error.message() : "";
}

}  // namespace

std::string check_account(const std::string& value) {
  return RE2::FullMatch(value, R"([\w.+-]+@[\w.-]+)") ? "" : quote(value) + " is not a service account's email";
}

std::string check_project(const std::string& value) {
  return is_project(value) ? "" : quote(value) + " is not a project id";
}

const std::map<std::string, Setter, std::less<>>& setters() {
  static const std::map<std::string, Setter, std::less<>> kSetters = {
      {"credentials", set_text<&Config::credentials>},
      {"socket", set_text<&Config::socket>},
      {"listen", [](Config& config, const std::string& value) { return check_address(config.listen = value); }},
      {"mode",
       [](Config& config, const std::string& value) {
         config.settings.set_mode(value == "enforce" ? "" : value);
         const bool is_known = value == "enforce" || value == "adopt" || value == "observe";
         return is_known ? "" : quote(value) + " is not enforce, adopt or observe";
       }},
      {"configConnectorMetrics", set_truth<&Config::config_connector_metrics>},
      {"manifests", set_manifests},
      {"manifestsSettle",
       [](Config& config, const std::string& value) {
         config.settle_ms = parse_duration_ms(value).value_or(0);
         const bool fits = config.settle_ms > 0 && config.settle_ms <= kLongestSettleMs;
         return fits ? "" : quote(value) + " is not a duration from 1ms to 1h";
       }},
      {"skipUnsupported", set_truth<&Config::skip_unsupported>},
      {"prune", set_truth<&Config::prune>},
      {"pruneShare",
       [](Config& config, const std::string& value) {
         const bool is_share = RE2::FullMatch(value, R"((100|\d\d?) ?%)", &config.prune_percent);
         return is_share ? "" : quote(value) + " is not a share from 0% to 100%";
       }},
      {"metricsListen",
       [](Config& config, const std::string& value) {
         config.metrics_listen = value;
         return value == "off" ? "" : check_address(value);
       }},
      {"kindsDir", set_text<&Config::kinds_dir>},
      {"secretsDir", set_text<&Config::secrets_dir>},
      {"connectionSecretsDir", set_text<&Config::connection_dir>},
      {"connectionSecretsGroup", set_text<&Config::connection_group>},
      {"vaultKey", set_text<&Config::vault_key>},
      {"project",
       [](Config& config, const std::string& value) {
         config.settings.set_project(value);
         return check_project(value);
       }},
      {"quotaProject",
       [](Config& config, const std::string& value) { return check_project(config.principal.quota_project = value); }},
      {"impersonate", [](Config& config,
                         const std::string& value) { return check_account(config.principal.service_account = value); }},
      {"endpoint",
       [](Config& config, const std::string& value) {
         const auto checked = check_endpoint(config.endpoint = value);
         return checked ? "" : checked.error();
       }},
      {"resync",
       [](Config& config, const std::string& value) {
         const auto ms = parse_duration_ms(value);
         config.settings.set_resync_ms(ms.value_or(0));
         return ms ? "" : quote(value) + " is not a duration such as 500ms, 2s or 10m";
       }},
      {"historyAge",
       [](Config& config, const std::string& value) {
         const auto ms = parse_duration_ms(value);
         config.history_age_ms = ms.value_or(0);
         return ms ? "" : quote(value) + " is not a duration such as 12h or 90d";
       }},
      {"historySize",
       [](Config& config, const std::string& value) {
         std::string unit;
         config.history_bytes = 0;
         const bool is_size = RE2::FullMatch(value, R"((\d{1,7}) ?([KMG])iB)", &config.history_bytes, &unit);
         config.history_bytes <<= unit == "K" ? 10 : unit == "M" ? 20 : 30;
         return is_size || value == "0" ? "" : quote(value) + " is not a size such as 512MiB or 8GiB";
       }},
      {"onRemove",
       [](Config& config, const std::string& value) {
         config.settings.set_keep_on_remove(value == "keep");
         return value == "keep" || value == "clear" ? "" : quote(value) + " is neither clear nor keep";
       }},
      {"rateLimit",
       [](Config& config, const std::string& value) {
         // YAML reads an unquoted off as false.
         config.budgets.enabled = value == "on" || value == "true";
         return config.budgets.enabled || value == "off" || value == "false" ? ""
                                                                             : quote(value) + " is neither on nor off";
       }},
  };
  return kSetters;
}

std::string check_setting(const std::string& name, const std::string& value) {
  Config scratch;
  return setters().at(name)(scratch, value);
}

std::optional<std::int64_t> parse_duration_ms(std::string_view text) {
  static const RE2 kPart(R"((\d{1,7}(?:\.\d{1,9})?)(ms|s|m|h|d))");
  if (text == "0") return 0;
  double total = 0;
  re2::StringPiece rest(text);
  double amount = 0;
  for (std::string unit; RE2::Consume(&rest, kPart, &amount, &unit);) {
    total += amount * (unit == "ms" ? 1 : unit == "s" ? 1e3 : unit == "m" ? 60e3 : unit == "h" ? 3600e3 : 86400e3);
  }
  if (text.empty() || !rest.empty() || total > 1e13) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(total));
}

}  // namespace kedge

#include "reconcilers/sql/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

constexpr std::string_view kPsc = "spec.settings.ipConfiguration.pscConfig";
constexpr std::array<std::string_view, 2> kPscKeys = {"pscEnabled", "allowedConsumerProjects"};
constexpr std::string_view kNetworks = "settings.ipConfiguration.authorizedNetworks";
constexpr std::array<std::string_view, 2> kNetworkKeys = {"name", "expirationTime"};

// Where the manifest's dialect has a field of the API.
std::string spec_path(const json::object& manifest, std::string_view field) {
  return fmt::format("{}.{}", find(manifest, "spec.forProvider") ? "spec.forProvider" : "spec", field);
}

const json::object& network_like(const json::object& instance, const json::value& named) {
  for (const auto& network : array_of(find(instance, kNetworks))) {
    if (text_in(&network, "value") == text_in(&named, "value")) return object_of(&network);
  }
  return object_of(nullptr);
}

std::string network_key_path(const std::string& list, const json::value& named, std::string_view key) {
  return child_path(item_path(list, "value", text_in(&named, "value")), key);
}

void check_tls(const json::object& manifest, Problems& problems) {
  const auto path = spec_path(manifest, "settings.ipConfiguration.requireSsl");
  const auto* required = find(manifest, path);
  const auto mode = text_at(manifest, spec_path(manifest, "settings.ipConfiguration.sslMode"));
  const auto version = text_at(manifest, spec_path(manifest, "databaseVersion"));
  if (!required || mode.empty() || mode == "SSL_MODE_UNSPECIFIED") return;
  if (version.empty() && mode == "ENCRYPTED_ONLY") {
    return problems.error(path, "beside ENCRYPTED_ONLY it depends on the engine; remove it, or give databaseVersion");
  }
  const bool is_sql_server = version.starts_with("SQLSERVER");
  const bool is_strictest = mode == (is_sql_server ? "ENCRYPTED_ONLY" : "TRUSTED_CLIENT_CERTIFICATE_REQUIRED");
  if (is_true(required) != is_strictest || (is_sql_server && mode == "TRUSTED_CLIENT_CERTIFICATE_REQUIRED")) {
    problems.error(path, fmt::format("cannot be {} with sslMode {}{}; give only one of the two", is_true(required),
                                     mode, version.empty() ? "" : " on " + version));
  }
}

void keep_psc(const json::object& live, json::object& desired) {
  const auto& named = array_of(find(desired, kPsc));
  auto item = object_of(named.empty() ? nullptr : &named.front());
  const auto& actual = array_of(find(live, "pscConfig"));
  // The API shows nothing at all of one that is off.
  const bool stays_off =
      actual.empty() && !is_true(find(item, "pscEnabled")) && array_of(find(item, "allowedConsumerProjects")).empty();
  if (item.empty() || stays_off) return erase(desired, kPsc);
  if (actual.empty()) return;
  for (const auto key : kPscKeys) {
    if (const auto* value = member(&actual.front(), key)) item.emplace(key, *value);
  }
  json::array items;
  items.emplace_back(std::move(item));
  put(desired, kPsc, std::move(items));
}

void keep_undescribed_psc(const json::object& live, json::object& wanted) {
  const auto& actual = array_of(find(live, "pscConfig"));
  if (actual.empty() || array_of(find(wanted, "pscConfig")).empty()) return;
  auto* item = wanted["pscConfig"].get_array().front().if_object();
  for (const auto& pair : object_of(&actual.front())) {
    const std::string_view key = pair.key();
    if (item && std::ranges::count(kPscKeys, key) == 0) item->emplace(key, pair.value());
  }
}

// An instance that moves to the zone of its standby leaves its own zone to the standby.
void keep_zones_apart(const Context& context, const json::object& live, json::object& wanted) {
  constexpr std::string_view kZone = "settings.locationPreference.zone";
  constexpr std::string_view kSecondary = "settings.locationPreference.secondaryZone";
  const auto zone = text_at(wanted, kZone);
  const auto old_zone = text_at(live, kZone);
  if (zone.empty() || old_zone.empty() || zone == old_zone || zone != text_at(wanted, kSecondary)) return;
  const auto named = text_at(context.desired, spec_path(context.desired, kSecondary));
  put(wanted, kSecondary, json::string(named.empty() ? old_zone : named));
}

}  // namespace

void check_sql_settings(const json::object& manifest, Problems& problems) {
  if (array_of(find(manifest, kPsc)).size() > 1) problems.error(std::string(kPsc), "takes one item at most");
  check_tls(manifest, problems);
  const auto backups = spec_path(manifest, "settings.backupConfiguration");
  const auto* enabled = find(manifest, backups + ".enabled");
  if (enabled && !is_true(enabled) && is_true(find(manifest, backups + ".pointInTimeRecoveryEnabled"))) {
    problems.error(backups + ".pointInTimeRecoveryEnabled", "needs backups, but enabled is false");
  }
}

void keep_unnamed_settings(const Context& context, const json::object* live, json::object& desired,
                           Ownership& ownership) {
  // Private Service Connect is not turned off under its clients because a line was dropped.
  ownership.owned.erase(std::string(kPsc));
  if (!live) return;
  keep_psc(*live, desired);

  const auto list = spec_path(context.object.manifest, kNetworks);
  auto networks = array_of(find(desired, list));
  for (auto& named : networks) {
    for (const auto key : kNetworkKeys) {
      const auto* value = network_like(*live, named).if_contains(key);
      const bool is_ours = !ownership.keep_on_remove && ownership.owned.contains(network_key_path(list, named, key));
      if (value && !is_ours && named.is_object()) named.get_object().emplace(key, *value);
    }
  }
  if (!networks.empty()) put(desired, list, std::move(networks));
}

void complete_settings(const Context& context, const json::object* live, Diff& diff) {
  const auto list = spec_path(context.desired, kNetworks);
  for (const auto& named : array_of(find(context.desired, list))) {
    for (const auto key : kNetworkKeys) {
      // A key that the manifest dropped stays ours until a read shows it gone.
      const bool is_going =
          live && network_like(*live, named).contains(key) && !network_like(diff.resource, named).contains(key);
      if (member(&named, key) || is_going) diff.owned.insert(network_key_path(list, named, key));
    }
  }
  if (!live) return;
  keep_undescribed_psc(*live, diff.resource);
  keep_zones_apart(context, *live, diff.resource);
}

}  // namespace kedge

#include "reconcilers/container/gke_family.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "reconcilers/instance/scopes.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

constexpr std::array kGkeDefaultScopes = {"storage-ro",         "logging-write",   "monitoring",
                                          "service-management", "service-control", "trace-append"};

// Of "1.30.5-gke.1014001" or a prefix of that. "latest" and "-" have none.
std::vector<std::int64_t> gke_version_numbers(const std::string& version) {
  static const RE2 kNumber(R"((\d{1,18}))");
  std::vector<std::int64_t> numbers;
  re2::StringPiece rest(version);
  for (std::int64_t number = 0; RE2::FindAndConsume(&rest, kNumber, &number);) numbers.push_back(number);
  return numbers;
}

std::string gke_text_in(const std::string& json_text) {
  const auto value = parse_json(json_text);
  return text_of(value ? &*value : nullptr);
}

// GKE puts these on nodes with accelerators, Arm processors, Windows or a sandbox.
bool is_gke_taint(const std::string& key) {
  return key == "nvidia.com/gpu" || key == "google.com/tpu" || key == "kubernetes.io/arch" ||
         key == "node.kubernetes.io/os" || key == "sandbox.gke.io/runtime" || key == "cloud.google.com/gke-queued";
}

// GKE leaves alone what an update leaves out, so a flag that is cleared has to be spelt out.
void spell_out_cleared_flags(const Kind& kind, Request& request) {
  for (const auto& difference : request.differences) {
    const auto* field = find_api_field(kind.api().fields(), difference.api_field);
    if (field && field->type() == pb::ApiField::BOOL && difference.change.to() == "null")
      put(*request.body, difference.api_field, false);
  }
}

}  // namespace

void GkeFamily::rewrite(json::object& spec) const {
  for (const auto* path : {"nodeConfig.oauthScopes", "clusterAutoscaling.autoProvisioningDefaults.oauthScopes"}) {
    json::array urls;
    for (const auto& scope : array_of(find(spec, path))) urls.emplace_back(scope_url(text_of(&scope)));
    if (!urls.empty()) put(spec, path, std::move(urls));
  }
}

void GkeFamily::to_view(const Context& context, json::object& resource) const {
  for (const auto& path : layout_.switches) {
    if (!is_true(find(resource, path + ".enabled"))) erase(resource, path);
  }
  Family::to_view(context, resource);
}

void GkeFamily::to_api(const Context& context, json::object& resource) const {
  Family::to_api(context, resource);
  for (const auto& path : layout_.switches) {
    if (find(resource, path)) put(resource, path + ".enabled", true);
  }
}

void GkeFamily::prepare(const Context& /*context*/, const json::object* live, json::object& desired,
                        Ownership& /*ownership*/) const {
  // There are always nodes somewhere, so no zones means no wish.
  if (array_of(find(desired, "spec.nodeLocations")).empty()) erase(desired, "spec.nodeLocations");
  const auto* named = find(desired, "spec.nodeConfig.taint");
  if (!live || !named) return;
  auto taints = array_of(named);
  for (const auto& taint : array_of(find(*live, layout_.node_config + ".taints"))) {
    const auto key = text_in(&taint, "key");
    const auto has_key = [&](const json::value& other) { return text_in(&other, "key") == key; };
    if (is_gke_taint(key) && std::ranges::none_of(array_of(named), has_key)) taints.push_back(taint);
  }
  put(desired, "spec.nodeConfig.taint", std::move(taints));
}

void GkeFamily::judge(const Context& /*context*/, const json::object* live, Diff& diff) const {
  for (auto& difference : diff.differences) {
    for (const auto& path : layout_.switches) {
      if (covers(path, difference.api_field)) difference.api_field = path;  // so that `enabled` travels with it
    }
  }
  if (!live) return;
  std::erase_if(diff.differences, [&](const Difference& difference) {
    const auto actual = gke_text_in(difference.change.from());
    const auto wanted = gke_text_in(difference.change.to());
    // GKE upgrades by itself, so a version is a floor.
    if (std::ranges::count(layout_.versions, difference.api_field) > 0)
      return gke_version_numbers(wanted) <= gke_version_numbers(actual);
    // "/20" asks for any range of that size.
    return difference.api_field.contains("Ipv4Cidr") && wanted.starts_with('/') && actual.ends_with(wanted);
  });
}

Writes GkeFamily::update(Context& context, const json::object& live, const Diff& diff) const {
  auto requests = update_requests(context, live, diff);
  if (!requests) return std::unexpected(requests.error());
  Intents intents;
  // An operation that is not ours is running, and GKE would refuse a second one.
  if (const auto status = text_at(live, "status");
      status == "PROVISIONING" || status == "RECONCILING" || status == "STOPPING")
    return intents;
  for (auto& request : *requests) {
    spell_out_cleared_flags(context.kind, request);
    const bool goes_first = adjust(request);
    intents.insert(goes_first ? intents.begin() : intents.end(), intent_of(context, request));
  }
  return intents;
}

void GkeFamily::add_default_scopes(const Context& context, json::object& resource) const {
  if (find(context.desired, "spec.nodeConfig")) return;
  json::array urls;
  for (const auto* scope : kGkeDefaultScopes) urls.emplace_back(scope_url(scope));
  put(resource, layout_.node_config + ".oauthScopes", std::move(urls));
}

}  // namespace kedge

#include "reconcilers/instance/access.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "reconcilers/core/requests.h"
#include "reconcilers/instance/properties.h"
#include "reconcilers/schema/path.h"

namespace kedge::instance {
namespace {

constexpr std::string_view kDnsName = "publicPtrDomainName";
constexpr std::string_view kNamedNics = "spec.networkInterface";

// An interface has at most one access config of each sort. `list` is the manifest's name for the sort.
struct Access {
  std::size_t nic = 0;
  std::string list = "accessConfig";

  const json::object& named_in(const json::object& manifest) const {
    return object_of(first(find(manifest, kNamedNics), list));
  }
  const json::object& in(const json::object& vm) const {
    return object_of(first(find(vm, "networkInterfaces"), list + "s"));
  }
  bool is_in(const json::object& vm) const { return first(find(vm, "networkInterfaces"), list + "s") != nullptr; }
  std::string path() const { return child_path(index_path(kNamedNics, nic), list); }
  std::string dns_path() const { return child_path(index_path(path(), 0), kDnsName); }

  const json::value* first(const json::value* nics, const std::string& key) const {
    const auto& configs = array_of(nic < array_of(nics).size() ? member(&array_of(nics)[nic], key) : nullptr);
    return configs.empty() ? nullptr : &configs.front();
  }
};

// Those that the manifest names.
std::vector<Access> accesses_of(const Context& context) {
  std::vector<Access> accesses;
  const auto& nics = array_of(find(context.desired, kNamedNics));
  for (std::size_t i = 0; i < nics.size(); ++i) {
    for (const auto* list : {"accessConfig", "ipv6AccessConfig"}) {
      if (!array_of(member(&nics[i], list)).empty()) accesses.push_back({i, list});
    }
  }
  return accesses;
}

// The IP that the manifest wants, unless it has it from a ComputeAddress.
std::string bare_ip(const Context& context, const Access& access) {
  if (!find(access.named_in(context.object.manifest), "natIpRef.external")) return {};
  return text_at(access.named_in(context.desired), "natIpRef");
}

// A VM gives up an ephemeral address when it stops, and has none until it runs again.
bool hides_address(const json::object& live, const Access& access) {
  return text_at(live, "status") != "RUNNING" && access.is_in(live) && text_at(access.in(live), "natIP").empty();
}

}  // namespace

void look_for_addresses(const Context& context, Look& look) {
  auto& live = look.sighting.resource;
  const auto accesses = accesses_of(context);
  const auto makes_way = [&](const Access& access) {
    const auto ip = bare_ip(context, access);
    const auto tier = text_at(access.named_in(context.desired), "networkTier");
    return !ip.empty() && access.is_in(live) &&
           ((ip != text_at(access.in(live), "natIP") && !hides_address(live, access)) ||
            (!tier.empty() && tier != text_at(access.in(live), "networkTier")));
  };
  if (std::ranges::none_of(accesses, makes_way)) return;
  auto parameters = look.sighting.identity.parameters;
  const auto zone = parameters.at("zone");
  parameters["region"] = zone.substr(0, zone.rfind('-'));
  const auto listing =
      look.fetch_all("addresses", api_url(context.kind, "projects/{project}/regions/{region}/addresses", parameters));
  if (!listing) {
    // Only a read of the VM may say that it is gone.
    if (look.is_absent()) look.unknown("the addresses of its region cannot be listed");
    return;
  }
  json::array ips;
  for (const auto& item : array_of(find(*listing, "items"))) {
    const auto& address = object_of(&item);
    const auto ip = text_at(address, "address");
    const auto holds_it = [&](const Access& access) { return text_at(access.in(live), "natIP") == ip; };
    if (text_at(address, "addressType") == "INTERNAL") continue;
    if (text_at(address, "status") != "IN_USE" || std::ranges::any_of(accesses, holds_it)) ips.emplace_back(ip);
  }
  live[kFreeAddresses] = std::move(ips);
}

std::optional<Obstacle> why_keep_address(const Context& context, const json::object& live, std::size_t nic) {
  const Access access{.nic = nic};
  const auto ip = bare_ip(context, access);
  const auto is_it = [&](const json::value& other) { return text_of(&other) == ip; };
  if (ip.empty() || std::ranges::any_of(array_of(find(live, kFreeAddresses)), is_it)) return std::nullopt;
  return Obstacle{reason::kUpdateFailed,
                  fmt::format("{} wants {}, which is no free reserved address in the VM's region, so the VM would be "
                              "left with none. Reserve it, or remove natIpRef",
                              access.path(), ip)};
}

void note_dns_names(Context& context, const json::object& live) {
  if (context.desired.empty()) return;
  json::object names;
  for (const auto& access : accesses_of(context)) {
    const auto path = access.dns_path();
    const auto name =
        text_of(access.is_in(live) ? find(access.in(live), kDnsName) : member(find(context.notes, kDnsName), path));
    if (!name.empty() && std::ranges::count(context.object.state.findings().owned(), path) == 0) names[path] = name;
  }
  context.notes.erase(kDnsName);
  if (!names.empty()) context.notes[kDnsName] = std::move(names);
}

void follow_access(const Context& context, const json::object& live, json::object& spec, const Ownership& ownership) {
  const auto nics = items_in(spec, "networkInterface");
  for (std::size_t i = 0; i < nics.size(); ++i) {
    for (const auto& access : {Access{.nic = i}, Access{i, "ipv6AccessConfig"}}) {
      const auto configs = items_in(*nics[i], access.list);
      if (configs.empty()) continue;
      if (hides_address(live, access)) configs.front()->erase("natIpRef");
      const auto path = access.dns_path();
      const auto* name =
          access.is_in(live) ? find(access.in(live), kDnsName) : member(find(context.notes, kDnsName), path);
      if (name && (ownership.keep_on_remove || !ownership.owned.contains(path)))
        configs.front()->emplace(kDnsName, *name);
    }
  }
}

void own_dns_names(const Context& context, const json::object* live, Diff& diff) {
  for (const auto& access : accesses_of(context)) {
    // A name that the manifest dropped stays ours until a read shows it gone.
    const bool is_going =
        live && !text_at(access.in(*live), kDnsName).empty() && text_at(access.in(diff.resource), kDnsName).empty();
    if (access.named_in(context.desired).contains(kDnsName) || is_going) diff.owned.insert(access.dns_path());
  }
}

}  // namespace kedge::instance

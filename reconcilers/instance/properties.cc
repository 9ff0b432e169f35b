#include "reconcilers/instance/properties.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include "reconcilers/instance/scopes.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::instance {
namespace {

constexpr std::string_view kScriptKey = "startup-script";
constexpr std::string_view kScriptField = "metadataStartupScript";

// A predefined type by the name of the custom one that equals it; any other as it is.
std::string as_custom(const std::string& type) {
  static const RE2 kPredefined(R"((n1|n2|n2d|n4|e2)-(standard|highmem|highcpu)-(\d{1,3}))");
  std::string family;
  std::string memory;
  int cpus = 0;
  if (type.starts_with("custom-")) return "n1-" + type;
  if (!RE2::FullMatch(type, kPredefined, &family, &memory, &cpus)) return type;
  int mib_per_ten_cpus = family == "n1" ? 38'400 : 40'960;
  if (memory == "highmem") mib_per_ten_cpus = family == "n1" ? 66'560 : 81'920;
  if (memory == "highcpu") mib_per_ten_cpus = family == "n4" ? 20'480 : 10'240;
  if (memory == "highcpu" && family == "n1") mib_per_ten_cpus = 9'216;
  return fmt::format("{}-custom-{}-{}", family, cpus, cpus * mib_per_ten_cpus / 10);
}

void check_script(const json::object& spec, Problems& problems) {
  const auto is_script = [](const auto& item) { return text_in(&item, "key") == kScriptKey; };
  if (spec.contains(kScriptField) && std::ranges::any_of(array_of(find(spec, "metadata")), is_script)) {
    problems.error(child_path("spec", kScriptField),
                   "is the same thing as the key startup-script in spec.metadata; keep one of them");
  }
}

void check_interface(const json::object& nic, const std::string& path, Problems& problems) {
  if (nic.contains("networkIp") && nic.contains("networkIpRef")) {
    problems.error(path, "give either networkIp or networkIpRef");
  }
  for (const auto* list : {"accessConfig", "ipv6AccessConfig"}) {
    if (array_of(find(nic, list)).size() > 1) problems.error(child_path(path, list), "an interface can have only one");
  }
  for (const auto& config : array_of(find(nic, "ipv6AccessConfig"))) {
    const auto length = text_in(&config, "externalIpv6PrefixLength");
    if (!length.empty() && !parse_integer(length)) {
      problems.error(path + ".ipv6AccessConfig[0].externalIpv6PrefixLength", quote(length) + " is not a whole number");
    }
  }
}

// The script becomes an item of the metadata, so that to go from one spelling to the other changes nothing.
void fold_script(json::object& spec, Ownership& ownership) {
  for (auto& path : ownership.ignored) {
    if (path == child_path("spec", kScriptField)) path = item_path("spec.metadata", "key", kScriptKey);
  }
  if (!spec.contains(kScriptField)) return;
  auto items = array_of(find(spec, "metadata"));
  items.emplace_back(json::object{{"key", kScriptKey}, {"value", text_at(spec, kScriptField)}});
  spec["metadata"] = std::move(items);
}

void put_in_region(json::value& reference, const std::string& project, const std::string& region,
                   std::string_view collection) {
  const auto name = text_of(&reference);
  if (name.contains('/') || region.empty()) return;
  reference = fmt::format("projects/{}/regions/{}/{}/{}", project, region, collection, name);
}

}  // namespace

std::vector<json::object*> items_in(json::object& parent, std::string_view key) {
  std::vector<json::object*> objects;
  auto* list = parent.if_contains(key);
  if (!list || !list->is_array()) return objects;
  for (auto& item : list->get_array()) {
    if (item.is_object()) objects.push_back(&item.get_object());
  }
  return objects;
}

json::object* object_in(json::object& parent, std::string_view key) {
  auto* value = parent.if_contains(key);
  return value ? value->if_object() : nullptr;
}

void check_properties(const json::object& spec, Problems& problems) {
  check_script(spec, problems);
  std::size_t index = 0;
  for (const auto& nic : array_of(find(spec, "networkInterface"))) {
    check_interface(object_of(&nic), index_path("spec.networkInterface", index++), problems);
  }
}

void spell_out(const Context& context, const std::string& region, json::object& spec, Ownership& ownership) {
  fold_script(spec, ownership);
  const auto project = context.identity.project();
  for (auto* nic : items_in(spec, "networkInterface")) {
    const auto host = text_at(*nic, "subnetworkProject");
    if (auto* subnetwork = nic->if_contains("subnetworkRef")) {
      put_in_region(*subnetwork, host.empty() ? project : host, region, "subnetworks");
    }
  }
  if (auto* policies = spec.if_contains("resourcePolicies"); policies && policies->is_array()) {
    for (auto& policy : policies->get_array()) put_in_region(policy, project, region, "resourcePolicies");
  }
  if (auto* account = object_in(spec, "serviceAccount")) {
    json::array scopes;
    for (const auto& scope : array_of(find(*account, "scopes"))) scopes.emplace_back(scope_url(text_of(&scope)));
    (*account)["scopes"] = std::move(scopes);
  }
  // A count of 0 is how manifests say "none", and the API lists no such entry.
  if (spec.contains("guestAccelerator")) {
    json::array cards;
    for (const auto* card : items_in(spec, "guestAccelerator")) {
      if (const auto* count = card->if_contains("count"); count && *count != 0) cards.emplace_back(*card);
    }
    spec["guestAccelerator"] = std::move(cards);
  }
  // The default of automaticRestart is true, except for a VM that can be preempted, which must have false.
  if (auto* scheduling = object_in(spec, "scheduling");
      scheduling &&
      (is_true(find(*scheduling, "preemptible")) || text_at(*scheduling, "provisioningModel") == "SPOT")) {
    scheduling->emplace("automaticRestart", false);
  }
}

void spell_out_image(json::object& holder) {
  static const RE2 kShort("([^/]+)/([^/]+)");
  static const RE2 kDated(R"(.*-v\d{8}[a-z]?)");
  std::string project;
  std::string name;
  if (!RE2::FullMatch(text_at(holder, "sourceImageRef"), kShort, &project, &name)) return;
  holder["sourceImageRef"] =
      fmt::format("projects/{}/global/images/{}{}", project, RE2::FullMatch(name, kDated) ? "" : "family/", name);
}

void complete_interfaces(const Context& context, json::object& properties) {
  const auto& named = array_of(find(context.desired, "spec.networkInterface"));
  const auto nics = items_in(properties, "networkInterfaces");
  for (std::size_t i = 0; i < std::min(nics.size(), named.size()); ++i) {
    for (const auto* list : {"accessConfigs", "ipv6AccessConfigs"}) {
      for (auto* config : items_in(*nics[i], list)) {
        if (!text_at(*config, "publicPtrDomainName").empty()) (*config)["setPublicPtr"] = true;
      }
    }
    for (auto* config : items_in(*nics[i], "ipv6AccessConfigs")) {
      config->emplace("type", "DIRECT_IPV6");
      for (const auto& given : array_of(member(&named[i], "ipv6AccessConfig"))) {
        const auto length = parse_integer(text_in(&given, "externalIpv6PrefixLength"));
        if (length) (*config)["externalIpv6PrefixLength"] = *length;
      }
    }
  }
}

void sort_metadata(json::object& properties) {
  auto* metadata = object_in(properties, "metadata");
  if (!metadata || !metadata->contains("items")) return;
  std::map<std::string, json::object> by_key;
  for (const auto* item : items_in(*metadata, "items")) by_key.emplace(text_at(*item, "key"), *item);
  auto& items = (*metadata)["items"].emplace_array();
  for (auto& [key, item] : by_key) items.emplace_back(std::move(item));
}

bool same_machine(const std::string& a, const std::string& b) {
  return as_custom(last_segment(a)) == as_custom(last_segment(b));
}

namespace {

// A template belongs to no zone, so it holds bare names where a VM holds links.
void shorten(json::object& holder, std::string_view key) {
  auto* value = holder.if_contains(key);
  if (value && value->is_string()) *value = last_segment(text_of(value));
  if (!value || !value->is_array()) return;
  for (auto& item : value->get_array()) item = last_segment(text_of(&item));
}

class TemplateFamily : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto& spec = object_of(find(manifest, "spec"));
    check_properties(spec, problems);
    std::size_t index = 0;
    for (const auto& nic : array_of(find(spec, "networkInterface"))) {
      const auto path = index_path("spec.networkInterface", index++) + ".subnetworkRef.external";
      const auto subnetwork = text_at(object_of(&nic), "subnetworkRef.external");
      if (!subnetwork.empty() && !subnetwork.contains('/') && text_at(spec, "region").empty()) {
        problems.error(path, "names no region; give the subnetwork's full name, or spec.region");
      }
    }
    if (array_of(find(spec, "scheduling.localSsdRecoveryTimeout")).size() > 1) {
      problems.error("spec.scheduling.localSsdRecoveryTimeout", "give only one");
    }
  }

  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    auto* spec = object_in(desired, "spec");
    if (!spec) return;
    spell_out(context, text_at(*spec, "region"), *spec, ownership);
    shorten(*spec, "resourcePolicies");
    const auto machine = live ? text_at(*live, "properties.machineType") : "";
    if (same_machine(machine, text_at(*spec, "machineType"))) (*spec)["machineType"] = machine;
    const auto disks = items_in(*spec, "disk");
    const bool has_boot = std::ranges::any_of(disks, [](const auto* disk) { return is_true(find(*disk, "boot")); });
    if (!has_boot && !disks.empty()) disks.front()->emplace("boot", true);
    for (auto* disk : disks) {
      disk->emplace("autoDelete", true);
      spell_out_image(*disk);
      shorten(*disk, "sourceDiskRef");
      shorten(*disk, "resourcePolicies");
    }
  }

  void to_api(const Context& context, json::object& resource) const override {
    Family::to_api(context, resource);
    auto* properties = object_in(resource, "properties");
    if (!properties) return;
    sort_metadata(*properties);
    complete_interfaces(context, *properties);
    for (auto* account : items_in(*properties, "serviceAccounts")) account->emplace("email", "default");
  }

  void status(const Context& /*context*/, const json::object& live, json::object& fields) const override {
    fields["selfLinkUnique"] = text_at(live, "selfLink") + "?uniqueId=" + text_at(live, "id");
  }
};

}  // namespace

const Family& template_family() {
  static const TemplateFamily kFamily;
  return kFamily;
}

}  // namespace kedge::instance

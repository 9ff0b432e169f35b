// The services and the jobs of Cloud Run.
#include <algorithm>
#include <array>

#include "reconcilers/container/families.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

// A job's template is that of its executions, which holds that of their tasks.
std::string run_template(const Kind& kind) {
  return find_api_field(kind.api().fields(), "template.template") ? "template.template" : "template";
}

const json::value* run_item_named(const json::array& items, const std::string& name) {
  const auto* found = std::ranges::find(items, name, [](const json::value& item) { return text_in(&item, "name"); });
  return found == items.end() ? nullptr : found;
}

// The live container that one of the manifest's stands for: by its name, or else by its place.
const json::value* live_container(const json::array& live, const json::array& wanted, std::size_t index) {
  const auto name = text_in(&wanted[index], "name");
  if (const auto* same = name.empty() ? nullptr : run_item_named(live, name)) return same;
  if (index >= live.size()) return nullptr;
  const auto other = text_in(&live[index], "name");
  return other.empty() || (name.empty() && !run_item_named(wanted, other)) ? &live[index] : nullptr;
}

std::string serving_port(const json::value& container) {
  const auto& ports = array_of(member(&container, "ports"));
  const auto* port = ports.empty() ? nullptr : member(&ports.front(), "containerPort");
  return port ? to_text(*port) : "8080";
}

// A changed container is made from the manifest alone, and so lacks what the diff leaves alone in an unchanged one.
void carry_container(json::value& container, const json::value& live, bool keeps_ports) {
  auto& settings = container.get_object();
  const auto carry = [&](std::string_view key) {
    if (const auto* value = member(&live, key)) settings.emplace(key, *value);
  };
  for (const auto* key : {"name", "baseImageUri", "resources", "sourceCode"}) carry(key);
  if (const auto* resources = member(&live, "resources")) add_missing(settings["resources"], resources);
  if (keeps_ports) carry("ports");
  // A probe names its port, also the one that the server makes up.
  if (serving_port(container) == serving_port(live)) {
    for (const auto* key : {"readinessProbe", "startupProbe"}) carry(key);
  }
  if (array_of(member(&container, "volumeMounts")).empty()) return;
  for (auto& mount : settings["volumeMounts"].get_array()) {
    for (const auto& old : array_of(member(&live, "volumeMounts"))) {
      const auto is_same = [&](const char* key) { return text_in(&mount, key) == text_in(&old, key); };
      if (const auto* within = member(&old, "subPath"); within && is_same("name") && is_same("mountPath"))
        mount.get_object().emplace("subPath", *within);
    }
  }
}

void carry_containers(const std::string& path, const json::object& live, json::object& resource) {
  const auto wanted = array_of(find(resource, path));
  const bool keeps_ports =
      std::ranges::none_of(wanted, [](const json::value& one) { return member(&one, "ports") != nullptr; });
  auto containers = wanted;
  for (std::size_t i = 0; i < containers.size(); ++i) {
    if (const auto* old = live_container(array_of(find(live, path)), wanted, i))
      carry_container(containers[i], *old, keeps_ports);
  }
  if (!containers.empty()) put(resource, path, std::move(containers));
}

// A manifest gives the earliest stage whose features it allows, and a read the earliest whose features are in use.
bool allows_stage(const std::string& allowed, const std::string& in_use) {
  static constexpr std::array<std::string_view, 3> kStages = {"ALPHA", "BETA", "GA"};
  const auto* used = std::ranges::find(kStages, in_use);
  return used != kStages.end() && std::ranges::find(kStages, allowed) <= used;
}

class CloudRunFamily : public Family {
 public:
  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    if (!live) return;
    const auto changes = [&](const std::string& field) {
      return std::ranges::any_of(diff.differences, [&](const auto& one) { return covers(field, one.api_field); });
    };
    if (const auto path = run_template(context.kind) + ".containers"; changes(path))
      carry_containers(path, *live, diff.resource);
    // A changed template makes a new revision, which cannot have the name of the last.
    if (changes("template") && !find(context.desired, "spec.template.revision"))
      erase(diff.resource, "template.revision");
    // Beside another change it is sent all the same, since that change may need it.
    if (diff.differences.size() == 1 && changes("launchStage") &&
        allows_stage(text_at(diff.resource, "launchStage"), text_at(*live, "launchStage")))
      diff.differences.clear();
  }
};

}  // namespace

const Family& cloud_run_family() {
  static const CloudRunFamily kFamily;
  return kFamily;
}

}  // namespace kedge

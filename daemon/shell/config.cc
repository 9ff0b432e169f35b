#include "daemon/shell/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/shell/read_file.h"
#include "daemon/shell/settings.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/shape_check.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kDefaultResyncMs = 600'000;

class FileReader {
 public:
  FileReader(Config& config, fs::path folder) : config_(config), folder_(std::move(folder)) {}

  void read(json::value& file) {
    std::vector<std::string> known = {"budgets", "crossplane", "namespaces"};
    for (const auto& [name, setter] : setters()) known.push_back(name);
    if (!fields(file, known, "")) return;
    for (auto& pair : file.get_object()) {
      const std::string name = pair.key();
      if (setters().contains(name)) {
        setting(name, pair.value());
      } else if (name == "crossplane") {
        // Its objects are the ones that have no namespace.
        fence("", pair.value(), {"projects"}, name);
      } else if ((name == "budgets" || name == "namespaces") && expect_mapping(pair.value(), name, problems)) {
        for (auto& entry : pair.value().get_object()) {
          const auto path = child_path(name, entry.key());
          name == "budgets" ? budget(entry.key(), entry.value(), path) : space(entry.key(), entry.value(), path);
        }
      }
    }
  }

  Problems problems;

 private:
  void report(const std::string& path, std::string fault) {
    if (!fault.empty()) problems.error(path, std::move(fault));
  }

  // A key with no value is a slip, or a template's unset variable. Its default would enforce, clear, or fence nothing.
  bool fields(json::value& value, const std::vector<std::string>& known, const std::string& path) {
    for (const auto& pair : object_of(&value)) {
      const std::string name = pair.key();
      const bool may_have_no_entries = name == "budgets" || name == "namespaces";
      if (!pair.value().is_null() || may_have_no_entries || std::ranges::count(known, name) == 0) continue;
      report(child_path(path, name), name == "crossplane" ? "needs `projects`"
                                     : name == "projects" ? "needs a list"
                                                          : "needs a value; for the default, leave the key out");
    }
    return expect_fields(value, known, path, problems);
  }

  void setting(const std::string& name, const json::value& value) {
    if (value.is_structured()) return report(name, "takes one value");
    auto text = value.is_string() ? text_of(&value) : to_text(value);
    if (name == "metricsListen" && text == "false") text = "off";
    const bool is_path =
        name == "credentials" || name == "socket" || name.ends_with("Dir") || name == "vaultKey" || name == "manifests";
    report(name, setters().at(name)(config_, is_path && !text.empty() ? (folder_ / text).string() : text));
  }

  void budget(const std::string& host, json::value& value, const std::string& path) {
    if (!host.ends_with(".googleapis.com")) report(path, "name a service by its host, such as pubsub.googleapis.com");
    if (!fields(value, {"callsPerMinute", "readsPerMinute", "writesPerMinute", "createsPerMinute"}, path)) return;
    const auto limit = [&](const char* name) -> std::uint32_t {
      auto* given = value.get_object().if_contains(name);
      if (!given || !expect_whole(*given, child_path(path, name), problems)) return 0;
      if (given->get_int64() < 1 || !std::in_range<std::int32_t>(given->get_int64()))
        report(child_path(path, name), "must be from 1 to two billion");
      return given->get_int64();
    };
    auto& quota = config_.budgets.quotas[host];
    quota.set_calls_per_minute(limit("callsPerMinute"));
    quota.set_reads_per_minute(limit("readsPerMinute"));
    quota.set_writes_per_minute(limit("writesPerMinute"));
    quota.set_creates_per_minute(limit("createsPerMinute"));
  }

  std::string text(const json::value* value, const std::string& path, std::string (*check)(const std::string&)) {
    if (value && expect_text(*value, path, problems)) report(path, check(text_of(value)));
    return text_of(value);
  }

  void space(const std::string& name, json::value& value, const std::string& path) {
    if (!is_namespace_name(name)) report(path, quote(name) + " is not a namespace's name");
    if (!fence(name, value, {"serviceAccount", "quotaProject", "projects"}, path)) return;
    config_.namespaces[name] = {text(member(&value, "serviceAccount"), path + ".serviceAccount", check_account),
                                text(member(&value, "quotaProject"), path + ".quotaProject", check_project)};
  }

  // Reads the `projects` of a mapping with these keys. Returns whether it is a mapping.
  bool fence(const std::string& space, json::value& value, const std::vector<std::string>& known,
             const std::string& path) {
    if (!fields(value, known, path)) return false;
    const auto* projects = member(&value, "projects");
    if (!projects || !expect_list(*projects, path + ".projects", problems)) return true;
    auto& fence = *config_.settings.add_fences();
    fence.set_namespace_(space);
    for (const auto& project : projects->get_array())
      fence.add_projects(text(&project, path + ".projects", check_project));
    return true;
  }

  Config& config_;
  fs::path folder_;
};

std::expected<void, std::string> read_config_file(const std::string& file, Config& config) {
  const auto text = read_file(file);
  if (!text) return std::unexpected(text.error());
  auto documents = read_manifests(*text, file);
  if (!documents) return std::unexpected(documents.error());
  if (documents->empty()) return {};
  if (documents->size() > 1)
    return std::unexpected(documents->back().locate("") + ": a config file holds one document");
  FileReader reader(config, fs::path(file).parent_path());
  reader.read(documents->front().value);
  std::vector<std::string> lines;
  for (const auto& problem : reader.problems.all()) {
    lines.push_back(fmt::format("{}: {}{}{}", documents->front().locate(problem.path), problem.path,
                                problem.path.empty() ? "" : ": ", problem.message));
  }
  if (!lines.empty()) return std::unexpected(fmt::to_string(fmt::join(lines, "\n")));
  return {};
}

}  // namespace

Principal Config::principal_for(const std::string& space) const {
  const auto own = namespaces.find(space);
  if (own == namespaces.end()) return principal;
  return {own->second.service_account.empty() ? principal.service_account : own->second.service_account,
          own->second.quota_project.empty() ? principal.quota_project : own->second.quota_project};
}

std::string systemd_credential(const char* name) {
  const char* folder = std::getenv("CREDENTIALS_DIRECTORY");
  std::error_code error;
  return folder && fs::exists(fs::path(folder) / name, error) ? (fs::path(folder) / name).string() : "";
}

std::expected<Config, std::string> load_config(std::string file, const Overrides& overrides) {
  Config config{.credentials = systemd_credential("credentials.json"), .vault_key = systemd_credential("vault.key")};
  config.settings.set_resync_ms(kDefaultResyncMs);
  if (file.empty()) file = systemd_credential("config.yaml");
  if (!file.empty()) {
    if (auto read = read_config_file(file, config); !read) return std::unexpected(read.error());
  }
  for (const auto& [name, value] : overrides) {
    if (auto fault = setters().at(name)(config, value); !fault.empty())
      return std::unexpected(fmt::format("{}: {}", name, fault));
  }
  return config;
}

}  // namespace kedge

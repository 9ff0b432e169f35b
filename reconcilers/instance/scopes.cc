#include "reconcilers/instance/scopes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace kedge {
namespace {

// gcloud's short names, where they are not simply the end of the scope's URL.
constexpr auto kScopeAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cloud-source-repos", "source.full_control"},
    {"cloud-source-repos-ro", "source.read_only"},
    {"compute-ro", "compute.readonly"},
    {"compute-rw", "compute"},
    {"logging-write", "logging.write"},
    {"monitoring-read", "monitoring.read"},
    {"monitoring-write", "monitoring.write"},
    {"service-control", "servicecontrol"},
    {"service-management", "service.management.readonly"},
    {"sql", "sqlservice"},
    {"sql-admin", "sqlservice.admin"},
    {"storage-full", "devstorage.full_control"},
    {"storage-ro", "devstorage.read_only"},
    {"storage-rw", "devstorage.read_write"},
    {"trace", "trace.append"},
    {"trace-append", "trace.append"},
    {"trace-ro", "trace.readonly"},
    {"useraccounts-ro", "cloud.useraccounts.readonly"},
    {"useraccounts-rw", "cloud.useraccounts"},
    {"userinfo-email", "userinfo.email"},
});

}  // namespace

std::string scope_url(const std::string& scope) {
  if (scope.contains('/')) return scope;
  const auto* alias = std::ranges::find_if(kScopeAliases, [&](const auto& pair) { return pair.first == scope; });
  return fmt::format("https://www.googleapis.com/auth/{}", alias == kScopeAliases.end() ? scope : alias->second);
}

}  // namespace kedge

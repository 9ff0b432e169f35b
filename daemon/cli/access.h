#pragma once

#include <cstdint>
#include <string>

#include "daemon/cli/commands.h"

namespace kedge {

// The flags of `kedge kubeconfig` and `kedge access`.
struct AccessArguments {
  std::string id;
  std::string user;
  std::string space;
  std::string server;
  std::int64_t for_ms = 0;
  bool read_only = false;
};

int run_kubeconfig(const Arguments& arguments, const AccessArguments& access);
int run_access_list(const Arguments& arguments);
int run_access_revoke(const Arguments& arguments, const AccessArguments& access);

}  // namespace kedge

#pragma once

#include <expected>
#include <string>

#include "daemon/net/certificates.h"
#include "reconcilers/schema/json.h"

namespace kedge {

// What kedge's commands take from a kubeconfig's current context.
struct Kubeconfig {
  std::string server;
  std::string authority;
  net::KeyPair client;
  std::string space;
};

// The error names the file.
std::expected<Kubeconfig, std::string> read_kubeconfig(const std::string& file);

json::object kubeconfig_document(const Kubeconfig& config, const std::string& user);

}  // namespace kedge

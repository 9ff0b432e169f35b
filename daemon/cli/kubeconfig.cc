#include "daemon/cli/kubeconfig.h"

#include <fmt/format.h>

#include "daemon/net/url.h"
#include "daemon/shell/config.h"
#include "daemon/shell/read_file.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// `what` is "context", "cluster" or "user".
const json::value* entry_named(const json::value& document, const std::string& what, const std::string& name) {
  for (const auto& entry : array_of(member(&document, what + "s"))) {
    if (text_in(&entry, "name") == name) return member(&entry, what);
  }
  return nullptr;
}

json::array only_entry(const char* what, const std::string& name, json::object content) {
  json::array entries;
  entries.push_back({{"name", name}, {what, std::move(content)}});
  return entries;
}

}  // namespace

std::expected<Kubeconfig, std::string> read_kubeconfig(const std::string& file) {
  const auto text = read_file(file);
  if (!text) return std::unexpected(text.error());
  const auto documents = read_yaml(*text, file);
  if (!documents) return std::unexpected(documents.error());
  const auto lacks = [&](std::string_view what) {
    return std::unexpected(fmt::format("{} has no {}; `kedge kubeconfig` makes a file that does", file, what));
  };
  const auto document = documents->empty() ? json::value() : documents->front().value;
  const auto* context = entry_named(document, "context", text_in(&document, "current-context"));
  if (!context) return lacks("current context");
  const auto* cluster = entry_named(document, "cluster", text_in(context, "cluster"));
  const auto* user = entry_named(document, "user", text_in(context, "user"));
  const auto pem = [](const json::value* entry, const char* key) {
    return from_base64(text_in(entry, key)).value_or("");
  };
  auto server = text_in(cluster, "server");
  if (server.ends_with('/')) server.pop_back();
  if (const auto url = parse_url(server); !url || !url->tls) return lacks("https server for its current context");
  auto authority = pem(cluster, "certificate-authority-data");
  if (net::fingerprint(authority).empty()) return lacks("certificate in certificate-authority-data");
  auto client = net::read_key_pair(pem(user, "client-certificate-data") + pem(user, "client-key-data"));
  if (!client) return lacks("client-certificate-data with its client-key-data");
  return Kubeconfig{std::move(server), std::move(authority), std::move(*client), text_in(context, "namespace")};
}

json::object kubeconfig_document(const Kubeconfig& config, const std::string& user) {
  // kubectl merges files by these names, so those of two daemons differ.
  const auto cluster = fmt::format("kedge-{}", net::fingerprint(config.authority).substr(0, 8));
  const auto name = fmt::format("{}@{}", user, cluster);
  json::object context = {{"cluster", cluster}, {"user", name}};
  if (!config.space.empty()) context["namespace"] = config.space;
  return {{"apiVersion", "v1"},
          {"kind", "Config"},
          {"current-context", name},
          {"contexts", only_entry("context", name, std::move(context))},
          {"clusters",
           only_entry("cluster", cluster,
                      {{"server", config.server}, {"certificate-authority-data", to_base64(config.authority)}})},
          {"users", only_entry("user", name,
                               {{"client-certificate-data", to_base64(config.client.certificate)},
                                {"client-key-data", to_base64(config.client.key)}})}};
}

}  // namespace kedge

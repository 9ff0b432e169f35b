#include "reconcilers/postgres/connection.h"

#include <fmt/format.h>

#include "reconcilers/core/requests.h"
#include "reconcilers/sql/instance.h"

namespace kedge::postgres {
namespace {

constexpr std::string_view kInstanceKind = "SQLInstance";
constexpr std::uint32_t kUsualPort = 5432;

std::string text_or(const json::object& spec, std::string_view field, std::string fallback) {
  auto given = text_at(spec, field);
  return given.empty() ? std::move(fallback) : std::move(given);
}

std::string certified_name(const json::object& instance) {
  const auto& names = array_of(find(instance, "dnsNames"));
  auto name = text_or(instance, "dnsName", names.empty() ? "" : text_in(&names.front(), "name"));
  if (name.ends_with('.')) name.pop_back();
  return name;
}

std::optional<Obstacle> point_at(const json::object& instance, const std::string& name, const json::object& spec,
                                 pb::SqlCall& call) {
  if (!text_at(instance, "databaseVersion").starts_with("POSTGRES"))
    return Obstacle{reason::kDependencyInvalid, name + " is not a PostgreSQL instance"};
  const auto state = is_stopped_instance(instance) ? "stopped" : text_at(instance, "state");
  if (state != "RUNNABLE")
    return Obstacle{reason::kDependencyNotReady, fmt::format("waiting for {}, which is {}", name, state), false};
  const auto type = text_or(spec, "addressType", instance_address(instance, "PRIVATE").empty() ? "PRIMARY" : "PRIVATE");
  call.set_host(instance_address(instance, type));
  if (call.host().empty()) return Obstacle{reason::kDependencyInvalid, fmt::format("{} has no {} address", name, type)};
  if (call.authority().empty()) call.set_authority(text_at(instance, "serverCaCert.cert"));
  if (call.authority().empty() && call.ssl_mode().starts_with("verify-"))
    return Obstacle{reason::kDependencyInvalid, name + " names no certificate authority; give spec.sslRootCert"};
  if (call.ssl_mode() != "verify-full") return std::nullopt;
  // An instance's own authority signs for it alone, in a certificate that names no address. A shared one signs names.
  if (!text_at(instance, "settings.ipConfiguration.serverCaMode").contains("_CAS_")) {
    call.set_ssl_mode("verify-ca");
  } else if (auto certified = certified_name(instance); !certified.empty()) {
    call.set_address(call.host());
    call.set_host(std::move(certified));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Identity> instance_of(const World& world, const json::object& spec) {
  const auto name = text_at(spec, "instanceRef");
  return name.empty() ? std::nullopt : Identity::parse(*world.catalog.find(kInstanceKind), name);
}

std::optional<pb::SqlCall> look_up_connection(const World& world, const json::object& spec, Look& look) {
  pb::SqlCall call;
  call.set_host(text_at(spec, "host"));
  const auto* port = find(spec, "port");
  call.set_port(port ? port->to_number<std::uint32_t>() : kUsualPort);
  call.set_database(text_or(spec, "database", "postgres"));
  call.set_user(text_at(spec, "username"));
  call.set_password(text_at(spec, "password"));
  call.set_ssl_mode(text_or(spec, "sslMode", "verify-full"));
  call.set_authority(text_at(spec, "sslRootCert"));
  const auto identity = instance_of(world, spec);
  if (!identity) return call;

  const auto instance =
      look.fetch({"instance", api_url(*world.catalog.find(kInstanceKind), "{name}", identity->parameters)});
  if (look.is_absent()) look.wait({reason::kDependencyNotFound, identity->name + " does not exist"});
  if (!instance) return std::nullopt;
  auto obstacle = point_at(*instance, identity->name, spec, call);
  if (!obstacle) return call;
  look.wait(std::move(*obstacle));
  return std::nullopt;
}

}  // namespace kedge::postgres

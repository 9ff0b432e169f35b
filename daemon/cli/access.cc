#include "daemon/cli/access.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "daemon/cli/client.h"
#include "daemon/cli/kubeconfig.h"
#include "daemon/cli/output.h"

namespace kedge {
namespace {

std::string own_name() {
  const auto* user = getpwuid(getuid());
  return user ? user->pw_name : fmt::format("uid-{}", getuid());
}

std::string rights_text(const json::object& credential) {
  const auto space = text_at(credential, "namespace");
  return fmt::format("{} {}", is_true(find(credential, "readOnly")) ? "read" : "read and write",
                     space.empty() ? "everywhere" : fmt::format("in {}", space));
}

}  // namespace

int run_kubeconfig(const Arguments& arguments, const AccessArguments& access) {
  json::object order = {{"user", access.user.empty() ? own_name() : access.user}, {"readOnly", access.read_only}};
  if (!access.space.empty()) order["namespace"] = access.space;
  if (!access.server.empty()) order["server"] = access.server;
  if (access.for_ms != 0) order["forMs"] = access.for_ms;
  const auto answer = Client(arguments).post("credentials", order);
  if (!answer) return fail(answer.error().message);
  const auto& credential = object_of(find(*answer, "credential"));
  const Kubeconfig config{.server = text_at(*answer, "server"),
                          .authority = text_at(*answer, "authority"),
                          .client = {text_at(*answer, "certificate"), text_at(*answer, "key")},
                          .space = access.space};
  print_data(kubeconfig_document(config, text_at(credential, "user")), "yaml");
  print_progress(fmt::format("The credential {} lets {} {} until {}.", text_at(credential, "id"),
                             text_at(credential, "user"), rights_text(credential), text_at(credential, "expires")));
  if (!access.space.empty() && !access.read_only && !is_true(find(*answer, "fenced"))) {
    print_progress(
        fmt::format("warning: objects in {0} may name any project; list its own under namespaces.{0}.projects in the "
                    "daemon's config",
                    access.space));
  }
  return kSuccess;
}

int run_access_list(const Arguments& arguments) {
  const auto answer = Client(arguments).get("credentials");
  if (!answer) return fail(answer.error().message);
  if (!arguments.output.empty()) {
    print_data(*answer, arguments.output);
    return kSuccess;
  }
  std::vector<std::vector<std::string>> rows = {{"ID", "USER", "MAY", "STATE", "EXPIRES", "ISSUED BY"}};
  for (const auto& entry : array_of(find(*answer, "credentials"))) {
    const auto& credential = object_of(&entry);
    rows.push_back({text_at(credential, "id"), text_at(credential, "user"), rights_text(credential),
                    text_at(credential, "state"), text_at(credential, "expires"), text_at(credential, "issuedBy")});
  }
  rows.size() == 1 ? print_progress("No credentials; `kedge kubeconfig` issues one.") : print_table(rows);
  return kSuccess;
}

int run_access_revoke(const Arguments& arguments, const AccessArguments& access) {
  json::object which;
  if (!access.id.empty()) which["id"] = access.id;
  if (!access.user.empty()) which["user"] = access.user;
  if (which.empty()) {
    fail("give a credential's ID, or --user NAME");
    return kMisuse;
  }
  const auto answer = Client(arguments).post("revoke", which);
  if (!answer) return fail(answer.error().message);
  for (const auto& id : array_of(find(*answer, "revoked"))) print_line(fmt::format("{} revoked", text_of(&id)));
  return kSuccess;
}

}  // namespace kedge

#include "daemon/api/resource_routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "reconcilers/core/family.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/allowance.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

struct Address {
  Key key;  // The name is empty for a collection, and the namespace too for one across namespaces.
  std::string api_version;
};

std::optional<Address> address_of(const Catalog& catalog, std::span<const std::string> path) {
  const std::size_t prefix = path.front() == "api" ? 2 : 3;
  if (path.size() <= prefix || std::ranges::count(path, "") > 0) return std::nullopt;
  Address address{.api_version = fmt::to_string(fmt::join(path.subspan(1, prefix - 1), "/"))};
  path = path.subspan(prefix);
  if (path.size() > 2 && path.front() == "namespaces") {
    address.key.space = path[1];
    path = path.subspan(2);
  }
  address.key.kind = catalog.resolve(path.front());
  if (path.size() == 2) address.key.name = path[1];
  const auto& key = address.key;
  const bool has_space = !key.space.empty();
  if (path.size() > 2 || (catalog.is_cluster_scoped(key.kind) ? has_space : !has_space && !key.name.empty()))
    return std::nullopt;

  const auto* kind = catalog.find(key.kind);
  const auto is_served = [&](const auto& version) {
    return kind->file().group() + "/" + version == address.api_version;
  };
  const bool fits =
      kind ? path.front() == kind->file().plural() && std::ranges::any_of(kind->file().versions(), is_served)
           : address.api_version == local_api_version(key.kind) && !key.kind.empty() &&
                 path.front() == lower(key.kind) + "s";
  return fits ? std::optional(address) : std::nullopt;
}

HttpResponse not_found(const Key& key) { return failure(404, "NotFound", key.title() + " not found"); }

HttpResponse invalid(const Key& key, const Problems& problems) {
  json::array causes;
  std::vector<std::string> messages;
  for (const auto& problem : problems.all()) {
    if (problem.is_warning) continue;
    causes.push_back({{"reason", "FieldValueInvalid"}, {"field", problem.path}, {"message", problem.message}});
    messages.push_back(problem.path.empty() ? problem.message : problem.path + ": " + problem.message);
  }
  auto status =
      failure_status(422, "Invalid", fmt::format("{} is invalid: {}", trim(key.title()), fmt::join(messages, "; ")));
  status["details"] = {{"kind", key.kind}, {"name", key.name}, {"causes", std::move(causes)}};
  return json_response(status, 422);
}

HttpResponse show(const World& world, const Address& address, int status) {
  const auto object = load_object(world, address.key.text());
  if (!object) return not_found(address.key);
  auto view = object_view(*object);
  view["apiVersion"] = address.api_version;
  return json_response(view, status);
}

HttpResponse commit(Backend& backend, Submission submission, const Address& address, int status) {
  const auto admission = backend.engine().submit(std::move(submission), backend.now_ms());
  if (admission.is_refused()) return invalid(address.key, admission.verdicts.front().problems);
  return show(backend.engine().world(), address, status);
}

HttpResponse store(Backend& backend, const ApiRequest& request, Address address) {
  const auto world = backend.engine().world();
  const bool is_json = trim(request.body.substr(0, 64)).starts_with('{');
  Allowance allowance;
  auto documents = is_json ? read_json(request.body, "body", Lines::kOfAllValues, allowance)
                           : read_yaml(request.body, "body", Lines::kOfAllValues, allowance);
  if (!documents || documents->size() != 1) {
    return failure(400, "BadRequest", documents ? "the body must hold one object" : documents.error());
  }
  Problems problems;
  auto manifest = check_manifest(std::move(documents->front().value), address.key.space, world.catalog, problems);
  if (!manifest) return invalid(address.key, problems);
  const bool creates = address.key.name.empty();
  if (creates) address.key.name = manifest->key.name;
  if (manifest->key.text() != address.key.text()) {
    return failure(400, "BadRequest",
                   fmt::format("the body is {}, but the URL names {}", manifest->key.title(), address.key.title()));
  }
  const auto stored = world.state.object(address.key.text());
  if (creates && stored) return failure(409, "AlreadyExists", address.key.title() + " already exists");
  if (!creates && !stored) return not_found(address.key);
  if (const auto& version = manifest->provenance.resource_version;
      stored && !version.empty() && version != std::to_string(stored->resource_version())) {
    return failure(409, "Conflict", address.key.title() + " has changed since that version; get it again");
  }
  Submission submission{.caller = request.caller};
  submission.manifests.push_back(std::move(*manifest));
  return commit(backend, std::move(submission), address, creates ? 201 : 200);
}

HttpResponse remove(Backend& backend, const ApiRequest& request, const Address& address) {
  const auto options = request.body.empty() ? json::object() : parse_object(request.body);
  if (!options) return failure(400, "BadRequest", "the body must be DeleteOptions in JSON");
  if (!array_of(find(*options, "dryRun")).empty() || !object_of(find(*options, "preconditions")).empty()) {
    return failure(400, "BadRequest", "kedge supports neither dryRun nor preconditions on a delete");
  }
  const bool abandon =
      request.parameter("propagationPolicy") == "Orphan" || text_at(*options, "propagationPolicy") == "Orphan";
  return commit(backend, {.caller = request.caller, .deletions = {address.key}, .abandon = abandon}, address, 200);
}

}  // namespace

HttpResponse resource_route(Backend& backend, const ApiRequest& request) {
  const auto world = backend.engine().world();
  const auto address = address_of(world.catalog, request.path);
  if (!address) return failure(404, "NotFound", "the server could not find the requested resource");
  // To pass over one of these would do something other than what was asked.
  for (const auto* name : {"dryRun", "watch", "fieldSelector"}) {
    if (const auto value = request.parameter(name); !value.empty() && value != "false") {
      return failure(400, "BadRequest", fmt::format("kedge does not support {}", name));
    }
  }
  const auto& key = address->key;
  if (key.name.empty() && request.method == "GET") {
    return list_response(world, key.kind, key.space, request, address->api_version, key.kind + "List");
  }
  if (request.method == "GET") return show(world, *address, 200);
  const bool can_create = world.catalog.is_cluster_scoped(key.kind) || !key.space.empty();
  if (key.name.empty() ? request.method == "POST" && can_create : request.method == "PUT")
    return store(backend, request, *address);
  if (!key.name.empty() && request.method == "DELETE") return remove(backend, request, *address);
  return failure(405, "MethodNotAllowed", request.method + " is not supported here");
}

}  // namespace kedge

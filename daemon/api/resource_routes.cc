#include "daemon/api/resource_routes.h"

#include <fmt/format.h>

#include "daemon/api/kubernetes/deletes.h"
#include "daemon/api/kubernetes/discovery.h"
#include "daemon/api/kubernetes/openapi.h"
#include "daemon/api/kubernetes/reads.h"
#include "daemon/api/kubernetes/writes.h"

namespace kedge {
namespace {

HttpResponse not_allowed(const ApiRequest& request) {
  return failure(405, "MethodNotAllowed", request.method + " is not supported here");
}

HttpResponse describe(const Catalog& catalog, const ApiRequest& request) {
  auto path = fmt::to_string(fmt::join(request.path, "/"));
  if (path.ends_with('/')) path.pop_back();
  auto found = kubernetes::discover(catalog, path);
  if (!found) found = kubernetes::describe_api(catalog, path, request);
  if (!found) return failure(404, "NotFound", "the server could not find the requested resource");
  return request.method == "GET" ? std::move(*found) : not_allowed(request);
}

HttpResponse change_at(Backend& backend, const ApiRequest& request, const kubernetes::Address& address) {
  if (address.resource.is_event()) return not_allowed(request);
  const auto& method = request.method;
  const auto& key = address.key;
  const bool can_create = !address.resource.is_namespaced || !key.space.empty();
  if (key.name.empty() ? method == "POST" && can_create : method == "PUT" || method == "PATCH")
    return kubernetes::write(backend, request, address);
  if (!key.name.empty() && method == "DELETE") return kubernetes::remove(backend, request, address);
  return not_allowed(request);
}

// Events are read from the disk. What is still on its way there may be from before changes were kept for watchers, and
// then neither this list nor a watch from its version would have it.
void read_events(Backend& backend, ApiRequest request, const kubernetes::Address& address, const Reply& reply) {
  request.body = {};
  backend.when_synced(
      [&backend, request = std::move(request), address, reply] { reply(kubernetes::read(backend, request, address)); });
}

}  // namespace

void resource_route(Backend& backend, const ApiRequest& request, const Reply& reply) {
  const auto& catalog = backend.engine().world().catalog;
  const auto address = kubernetes::address_of(catalog, request.path);
  if (!address) return reply(describe(catalog, request));
  backend.watches().expect(backend.now_ms());
  if (request.method != "GET") return reply(change_at(backend, request, *address));
  if (address->resource.is_event()) return read_events(backend, request, *address, reply);
  reply(kubernetes::read(backend, request, *address));
}

}  // namespace kedge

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

}  // namespace

HttpResponse resource_route(Backend& backend, const ApiRequest& request) {
  const auto& catalog = backend.engine().world().catalog;
  const auto address = kubernetes::address_of(catalog, request.path);
  if (!address) return describe(catalog, request);
  backend.watches().expect(backend.now_ms());
  const auto& method = request.method;
  if (method == "GET") return kubernetes::read(backend, request, *address);
  if (address->resource.is_event()) return not_allowed(request);
  const auto& key = address->key;
  const bool can_create = !address->resource.is_namespaced || !key.space.empty();
  if (key.name.empty() ? method == "POST" && can_create : method == "PUT" || method == "PATCH")
    return kubernetes::write(backend, request, *address);
  if (!key.name.empty() && method == "DELETE") return kubernetes::remove(backend, request, *address);
  return not_allowed(request);
}

}  // namespace kedge

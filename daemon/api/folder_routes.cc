#include "daemon/api/folder_routes.h"

#include "daemon/api/names.h"
#include "daemon/engine/views.h"

namespace kedge {

void folder_route(Backend& backend, const ApiRequest& request, const Reply& reply) {
  auto* able = dynamic_cast<FolderBackend*>(&backend);
  auto* folder = able ? able->folder() : nullptr;
  if (!folder) return reply(failure(404, "NotFound", "the daemon follows no folder; start it with --manifests DIR"));
  if (request.method == "GET") return reply(json_response(folder->view()));

  const auto body = parse_or_empty(request.body);
  if (body.size() != 1 || array_of(find(body, "objects")).empty())
    return reply(failure(400, "BadRequest", "the body must hold only `objects`: a list of those that may be deleted"));
  const auto keys = keys_in(backend.engine().world().catalog, body);
  if (!keys) return reply(failure(400, "BadRequest", keys.error()));
  std::set<std::string> consented;
  for (const auto& key : *keys) consented.insert(key.text());
  folder->prune(request.caller, std::move(consented), [reply](const auto& deleted) {
    if (!deleted) return reply(failure(409, "Conflict", "nothing was deleted: " + deleted.error()));
    json::array deleting;
    for (const auto& key : *deleted) deleting.push_back(key_view(Key::parse(key)));
    reply(json_response({{"deleting", std::move(deleting)}}));
  });
}

}  // namespace kedge

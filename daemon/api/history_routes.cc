#include "daemon/api/history_routes.h"

#include "daemon/api/own_routes.h"
#include "daemon/engine/history.h"

namespace kedge {

void history_route(Backend& backend, const ApiRequest& request, const Reply& reply) {
  const auto key = key_from(backend.engine().world().catalog, request.parameter("kind"), request.parameter("namespace"),
                            request.parameter("name"));
  if (!key) return reply(failure(400, "BadRequest", key.error()));
  backend.when_synced([&backend, key = *key, reply] {
    const auto found =
        history_of(backend.engine().world(), key, std::bind_front(&Journal::events_of, &backend.journal()));
    reply(found ? json_response(*found) : failure(404, "NotFound", "the journal has never heard of " + key.title()));
  });
}

}  // namespace kedge

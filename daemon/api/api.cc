#include "daemon/api/api.h"

#include <fmt/core.h>

#include <boost/url/parse.hpp>

#include "daemon/api/access.h"
#include "daemon/api/access_review.h"
#include "daemon/api/own_routes.h"
#include "daemon/api/resource_routes.h"
#include "reconcilers/schema/allowance.h"

namespace kedge {

void handle_request(Backend& backend, const HttpRequest& request, const Caller& caller, Reply reply) {
  const auto url = boost::urls::parse_origin_form(request.url);
  if (!url) return reply(failure(400, "BadRequest", "the request's target is not a path"));
  if (has_more_values(request.body, limits::kRequestValues)) {
    return reply(
        failure(413, "RequestEntityTooLarge",
                fmt::format("the request holds more than {} values; send it in parts", limits::kRequestValues)));
  }
  ApiRequest parsed{.method = request.method, .body = request.body, .caller = caller.name, .headers = request.headers};
  for (auto segment : url->segments()) parsed.path.push_back(std::move(segment));
  // Go's clients write a space as a plus.
  for (auto parameter : url->params(boost::urls::encoding_opts(true))) parsed.query[parameter.key] = parameter.value;

  if (parsed.path.empty()) return reply(failure(404, "NotFound", "there is no such route"));

  // To pass over `kubectl --as` would act with more rights than the user meant to.
  if (!header(request.headers, "Impersonate-User").empty())
    return reply(failure(403, "Forbidden", "kedge lets nobody act as another user"));
  const auto world = backend.engine().world();
  if (is_access_review(parsed)) return reply(access_review(world.catalog, caller.rights, parsed));
  if (auto denied = denial(world, caller.rights, parsed)) return reply(std::move(*denied));

  const Reply once_synced =
      [&backend, reply = narrowing(backend, caller.rights, parsed, std::move(reply))](HttpResponse response) {
        backend.when_synced([reply, response = std::move(response)]() mutable { reply(std::move(response)); });
      };
  if (parsed.path.front() == "kedge") return own_route(backend, parsed, once_synced);
  resource_route(backend, parsed, once_synced);
}

}  // namespace kedge

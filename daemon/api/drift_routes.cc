#include "daemon/api/drift_routes.h"

#include "daemon/api/names.h"
#include "daemon/engine/drift.h"
#include "daemon/engine/plan.h"
#include "daemon/engine/views.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// With a namespace, never an object outside it. The error is the response to give.
std::expected<std::vector<Key>, HttpResponse> chosen(const World& world, const std::string& word,
                                                     const std::string& space, const std::string& name) {
  const auto refuse = [](const std::string& why) { return std::unexpected(failure(400, "BadRequest", why)); };
  if (word.empty() && !name.empty()) return refuse("a name needs a kind");
  auto keys = stored_keys(world, space);
  if (!word.empty()) {
    const auto named = key_from(world.catalog, word, space, name);
    if (!named) return refuse(named.error());
    if (!world.catalog.find(named->kind)) return refuse(named->kind + " stands for nothing in the cloud");
    std::erase_if(keys,
                  [&](const Key& key) { return name.empty() ? key.kind != named->kind : key.text() != named->text(); });
    if (keys.empty() && !name.empty()) return std::unexpected(failure(404, "NotFound", named->title() + " not found"));
  }
  return keys;
}

}  // namespace

void drift_route(Backend& backend, const ApiRequest& request, const Reply& reply) {
  auto keys = chosen(backend.engine().world(), request.parameter("kind"), request.parameter("namespace"),
                     request.parameter("name"));
  if (!keys) return reply(std::move(keys.error()));
  Submission submission{.caller = request.caller};
  submission.stored = std::move(*keys);
  submission.as_enforced = true;
  backend.plan(std::move(submission), [&backend, reply](json::object plan) {
    backend.when_synced([&backend, reply, plan = std::move(plan)] {
      reply(json_response(drift_of(plan, backend.engine().world(), backend.journal(), backend.now_ms())));
    });
  });
}

HttpResponse sync_route(Backend& backend, const ApiRequest& request) {
  const auto body = parse_object(request.body);
  if (!body) return failure(400, "BadRequest", "the body must be a JSON object");
  const std::vector<std::string> known = {"kind", "name", "namespace"};
  for (const auto& pair : *body) {
    if (std::ranges::count(known, std::string(pair.key())) == 0 || !pair.value().is_string())
      return failure(400, "BadRequest",
                     "unknown or mistyped field " + quote(pair.key()) + suggestion(pair.key(), known));
  }
  auto keys =
      chosen(backend.engine().world(), text_at(*body, "kind"), text_at(*body, "namespace"), text_at(*body, "name"));
  if (!keys) return std::move(keys.error());
  json::object answer;
  auto& objects = answer["objects"].emplace_array();
  for (const auto& key : *keys) objects.push_back(key_view(key));
  Submission submission{.caller = request.caller};
  submission.syncs = std::move(*keys);
  backend.engine().submit(std::move(submission), backend.now_ms());
  return json_response(answer);
}

}  // namespace kedge

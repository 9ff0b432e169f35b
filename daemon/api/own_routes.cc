#include "daemon/api/own_routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/apply_routes.h"
#include "daemon/api/drift_routes.h"
#include "daemon/api/folder_routes.h"
#include "daemon/api/history_routes.h"
#include "daemon/api/names.h"
#include "daemon/api/pause_routes.h"
#include "daemon/engine/views.h"
#include "reconcilers/core/family.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string_view progress_of(const Engine& engine, const pb::ObjectState& object) {
  const auto& status = object.findings().status();
  if (engine.is_working_on(object.key()) || status.generation() != object.generation()) return "working";
  if (status.ready()) return "ready";
  if (status.reason() == reason::kPaused) return "paused";
  return status.lasting() ? "failed" : "working";
}

HttpResponse progress(Backend& backend, const json::object& body) {
  const auto& engine = backend.engine();
  const auto keys = keys_in(engine.world().catalog, body);
  if (!keys) return failure(400, "BadRequest", keys.error());
  json::array objects;
  for (const auto& key : *keys) {
    const auto object = engine.world().state.object(key.text());
    const auto& status = or_empty(object).findings().status();
    auto& view = objects.emplace_back(json::object_kind).get_object();
    view["progress"] = object ? progress_of(engine, *object) : "gone";
    view["reason"] = status.reason();
    view["message"] = status.message();
    view["lasting"] = status.lasting();
  }
  json::value answer;
  answer.emplace_object()["objects"] = std::move(objects);
  return json_response(answer);
}

HttpResponse objects(const World& world, const ApiRequest& request) {
  const auto word = request.parameter("kind");
  const auto name = request.parameter("name");
  if (word.empty()) return list_response(world, "", request.parameter("namespace"), request, "v1", "List");
  const auto key = key_from(world.catalog, word, request.parameter("namespace"), name);
  if (!key) return failure(400, "BadRequest", key.error());
  if (name.empty()) return list_response(world, key->kind, request.parameter("namespace"), request, "v1", "List");
  const auto object = load_object(world, key->text());
  return object ? json_response(object_view(*object)) : failure(404, "NotFound", key->title() + " not found");
}

// Only what kedge itself made known can be read back. A Secret that was applied never can.
HttpResponse connection(const Engine& engine, const ApiRequest& request) {
  const auto& state = engine.world().state;
  const auto space =
      request.parameter("namespace").empty() ? std::string(kDefaultNamespace) : request.parameter("namespace");
  json::object data;
  for (const auto& key : state.linked(Link::kClaims, claim_on_connection_secret(space, request.parameter("name")))) {
    for (const auto& [name, value] : connection_secret(engine, *state.object(key))) data[name] = value;
  }
  if (!data.empty()) return json_response({{"data", std::move(data)}});
  return failure(404, "NotFound",
                 fmt::format("no resource has written the connection secret {}/{}", space, request.parameter("name")));
}

}  // namespace

json::object kinds_view(const Catalog& catalog) {
  json::array kinds;
  for (const auto& name : catalog.names()) {
    const auto& file = catalog.find(name)->file();
    const auto evidence = evidence_of(file);
    kinds.push_back({{"kind", name},
                     {"group", file.group()},
                     {"versions", json::array(file.versions().begin(), file.versions().end())},
                     {"plural", file.plural()},
                     {"service", catalog.find(name)->api().host()},
                     {"nature", lower(pb::Kind::Nature_Name(file.nature()))},
                     {"checkedAgainst", json::array(evidence.begin(), evidence.end())},
                     {"core", file.core()},
                     {"builtIn", std::ranges::count(catalog.user_kinds(), name, &pb::Kind::kind) == 0}});
  }
  return {{"kinds", std::move(kinds)}};
}

void own_route(Backend& backend, const ApiRequest& request, const Reply& reply) {
  const auto route =
      request.method + " " + (request.path.size() == 3 && request.path[1] == "v1" ? request.path[2] : "");
  const auto world = backend.engine().world();
  if (route == "GET kinds") return reply(json_response(kinds_view(world.catalog)));
  if (route == "GET objects") return reply(objects(world, request));
  if (route == "GET connection") return reply(connection(backend.engine(), request));
  if (route == "GET pauses") return reply(pauses_route(backend.engine()));
  if (route == "GET folder" || route == "POST prune") return folder_route(backend, request, reply);
  if (route == "POST pause") return reply(pause_route(backend, request));
  if (route == "GET history") return history_route(backend, request, reply);
  if (route == "GET drift") return drift_route(backend, request, reply);
  if (route == "POST sync") return reply(sync_route(backend, request));

  auto body = request.method == "POST" ? parse_object(request.body) : json::object();
  if (!body) return reply(failure(400, "BadRequest", "the body must be a JSON object"));
  for (const auto& pair : *body) {
    const std::vector<std::string> known = {"documents", "objects",   "namespace",   "rebase",         "recheck",
                                            "abandon",   "confirmed", "skipDeleted", "skipUnsupported"};
    const bool is_flag = std::find(known.begin() + 3, known.end(), std::string(pair.key())) != known.end();
    if (std::ranges::count(known, std::string(pair.key())) == 0 || (is_flag && !pair.value().is_bool())) {
      return reply(
          failure(400, "BadRequest", "unknown or mistyped field " + quote(pair.key()) + suggestion(pair.key(), known)));
    }
  }
  if (route == "POST apply" || route == "POST plan")
    return apply_or_plan(backend, request, std::move(*body), route == "POST plan", reply);
  if (route == "POST delete") return reply(delete_objects(backend, request, std::move(*body)));
  if (route == "POST progress") return reply(progress(backend, *body));
  if (route == "POST resume") return reply(resume_route(backend, request, *body));
  reply(failure(404, "NotFound", "there is no such route"));
}

}  // namespace kedge

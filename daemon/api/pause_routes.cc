#include "daemon/api/pause_routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/names.h"
#include "daemon/engine/views.h"
#include "reconcilers/core/outcome.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Scopes = std::vector<pb::Pause>;

// Those of `objects`; failing that, the `namespace`; failing that, everything.
std::expected<Scopes, std::string> scopes_in(const Catalog& catalog, const json::object& body) {
  const auto* objects = body.if_contains("objects");
  const auto* space = body.if_contains("namespace");
  if ((objects && !objects->is_array()) || (space && !space->is_string()))
    return std::unexpected("objects must be a list, and namespace a string");
  const auto keys = keys_in(catalog, body);
  if (!keys) return std::unexpected(keys.error());
  Scopes scopes;
  for (const auto& key : *keys) {
    if (key.name.empty()) return std::unexpected(fmt::format("the {} has no name", key.kind));
    auto& scope = scopes.emplace_back();
    key.kind == kNamespaceKind ? scope.set_namespace_(key.name) : scope.set_object(key.text());
  }
  if (scopes.empty()) scopes.emplace_back().set_namespace_(text_of(space));
  for (const auto& scope : scopes) {
    if (!scope.namespace_().empty() && !is_namespace_name(scope.namespace_()))
      return std::unexpected(quote(scope.namespace_()) + " is not the name of a namespace");
  }
  return scopes;
}

std::optional<std::string> fault_in_pause_request(const json::object& body) {
  const std::vector<std::string> known = {"objects", "namespace", "reason", "forMs"};
  for (const auto& pair : body) {
    if (std::ranges::count(known, std::string(pair.key())) == 0)
      return "unknown field " + quote(pair.key()) + suggestion(pair.key(), known);
  }
  const auto* reason = body.if_contains("reason");
  if (reason && (!reason->is_string() || reason->get_string().size() > limits::kPauseReasonBytes))
    return fmt::format("the reason must be text of at most {} bytes", limits::kPauseReasonBytes);
  const auto* span = body.if_contains("forMs");
  if (span && (!span->is_int64() || span->get_int64() <= 0 || span->get_int64() > limits::kPauseDays * 86'400'000))
    return fmt::format("a pause can be for 1 ms to {} days; with no time, it lasts until it is resumed",
                       limits::kPauseDays);
  return std::nullopt;
}

std::optional<HttpResponse> refusal_to_pause(const State& state, const pb::Pause& scope) {
  // Another would take its place, and might end by itself.
  if (is_of_everything(scope) && awaits_resume_after_restore(state))
    return failure(409, "Conflict", "everything is paused since a restore, and stays so until `kedge resume`");
  if (scope.object().empty()) return std::nullopt;
  if (is_local_kind(Key::parse(scope.object()).kind)) {
    return failure(400, "BadRequest", scope_text(scope) + " stands for no resource; pause the objects that use it");
  }
  if (!state.object(scope.object())) return failure(404, "NotFound", scope_text(scope) + " not found");
  return std::nullopt;
}

// What kedge has begun for the object, and would go on to finish.
std::set<std::string> owed_to(const World& world, const pb::ObjectState& object) {
  const auto& findings = object.findings();
  std::set<std::string> owed(findings.obligations().begin(), findings.obligations().end());
  const auto& intent = object.write().intent();
  if (intent.obliges().empty() || findings.shown_write() >= intent.number()) return owed;
  const bool has_failed = outcome_of(world.state, load_object(world, object)).result == Outcome::Result::kFailed;
  for (const auto& obligation : intent.obliges())
    has_failed ? void(owed.erase(obligation)) : void(owed.insert(obligation));
  return owed;
}

json::object pause_in_force(const Engine& engine, const pb::Pause& pause) {
  auto view = pause_view(pause);
  json::array unanswered;
  json::array unfinished;
  for (const auto& key : engine.unanswered_writes(pause)) unanswered.push_back(key_view(Key::parse(key)));
  const auto objects = objects_under(engine.world().state, pause);
  for (const auto& object : objects) {
    const auto owed = owed_to(engine.world(), object);
    if (owed.empty()) continue;
    auto entry = key_view(Key::parse(object.key()));
    entry["owed"] = json::array(owed.begin(), owed.end());
    unfinished.push_back(std::move(entry));
  }
  view["objects"] = objects.size();
  view["unanswered"] = std::move(unanswered);
  view["unfinished"] = std::move(unfinished);
  return view;
}

// Whether all that the one scope holds lies in the other.
bool lies_within(const pb::Pause& inner, const pb::Pause& outer) {
  if (!inner.object().empty()) return applies_to(outer, inner.object());
  return is_of_everything(outer) || have_same_scope(inner, outer);
}

json::array release_held(Backend& backend, const ApiRequest& request, const Scopes& scopes) {
  std::set<std::string> held;
  for (const auto& scope : scopes) {
    for (const auto& object : objects_under(backend.engine().world().state, scope)) {
      if (awaits_resume(object.findings().status().reason())) held.insert(object.key());
    }
  }
  json::array results;
  for (const auto& key : held) {
    backend.engine().resume(key, request.caller, backend.now_ms());
    results.push_back(key_view(Key::parse(key)));
  }
  return results;
}

}  // namespace

HttpResponse pause_route(Backend& backend, const ApiRequest& request) {
  auto& engine = backend.engine();
  const auto world = engine.world();
  const auto body = parse_object(request.body);
  if (!body) return failure(400, "BadRequest", "the body must be a JSON object");
  if (const auto fault = fault_in_pause_request(*body)) return failure(400, "BadRequest", *fault);
  auto pauses = scopes_in(world.catalog, *body);
  if (!pauses) return failure(400, "BadRequest", pauses.error());
  if (pauses->size() > 1) return failure(400, "BadRequest", "a pause is of one object at most");
  auto& pause = pauses->front();
  const auto now_ms = std::max(backend.now_ms(), world.state.head().time_ms());
  pause.set_caller(request.caller);
  pause.set_reason(text_at(*body, "reason"));
  pause.set_since_ms(now_ms);
  if (const auto* span = body->if_contains("forMs")) pause.set_until_ms(now_ms + span->get_int64());
  if (auto refusal = refusal_to_pause(world.state, pause)) return std::move(*refusal);

  json::object answer;
  for (const auto& earlier : pauses_in(world.state)) {
    if (have_same_scope(earlier, pause)) answer["replaced"] = pause_view(earlier);
  }
  engine.pause(pause, now_ms);
  answer["pause"] = pause_in_force(engine, pause);
  return json_response(answer);
}

HttpResponse resume_route(Backend& backend, const ApiRequest& request, const json::object& body) {
  const auto world = backend.engine().world();
  const auto scopes = scopes_in(world.catalog, body);
  if (!scopes) return failure(400, "BadRequest", scopes.error());
  json::object answer;
  answer["results"] = release_held(backend, request, *scopes);
  json::array ended;
  json::array remaining;
  for (const auto& pause : pauses_in(world.state)) {
    const auto is_same = [&](const pb::Pause& scope) { return have_same_scope(scope, pause); };
    const auto meets = [&](const pb::Pause& scope) { return lies_within(scope, pause) || lies_within(pause, scope); };
    if (std::ranges::any_of(*scopes, is_same)) {
      backend.engine().unpause(pause, request.caller, backend.now_ms());
      ended.push_back(pause_view(pause));
    } else if (std::ranges::any_of(*scopes, meets)) {
      remaining.push_back(pause_view(pause));
    }
  }
  answer["ended"] = std::move(ended);
  answer["remaining"] = std::move(remaining);
  return json_response(answer);
}

HttpResponse pauses_route(const Engine& engine) {
  json::array pauses;
  for (const auto& pause : pauses_in(engine.world().state)) pauses.push_back(pause_in_force(engine, pause));
  json::object answer;
  answer["pauses"] = std::move(pauses);
  return json_response(answer);
}

}  // namespace kedge

#include "ops/sandbox/cloud.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ops/sandbox/control.h"
#include "ops/sandbox/kind_file.h"
#include "ops/sandbox/methods.h"
#include "ops/sandbox/policies.h"
#include "ops/sandbox/resources_rules.h"
#include "ops/sandbox/versions.h"
#include "ops/sandbox/world.h"

namespace kedge::sandbox {
namespace {

// A write that repeats a requestId gets the first answer again, or the first operation as it now stands.
Answer perform_once(World& world, Call& call, const Fault& fault) {
  Repeats& repeats = world.repeats;
  const std::string id(parameter(call.query, "requestId"));
  if (const auto first = repeats.outcomes.find(id); first != repeats.outcomes.end()) {
    call.name = first->second.name;
    return world.operations.current(first->second.operation_id, world.store.moment().now_ms)
        .value_or(first->second.answer);
  }
  const Settings& settings = world.settings;
  call.page_size = settings.page_size;
  Answer answer = starts_operation(call)
                      ? world.operations.start(world.store, call, fault, settings.operation_ms, settings.late_conflicts)
                      : perform(world.store, call);
  if (id.empty() || !answer || fault.ignore) return answer;
  if (repeats.ids.size() == Repeats::kMaxIds) {
    repeats.outcomes.erase(repeats.ids.front());
    repeats.ids.pop_front();
  }
  repeats.ids.push_back(id);
  repeats.outcomes.emplace(id,
                           Repeats::Outcome{call.name, *answer, std::string(parameter(call.parameters, kOperationId))});
  return answer;
}

Answer answer_for_kind(World& world, Call& call, const Fault& fault) {
  if (!call.verdict) return std::unexpected(call.verdict.error());
  world.projects.remember(parameter(call.parameters, "project"));
  if (call.route->action == Action::kPoll) return world.operations.poll(call, world.store.moment().now_ms);
  return perform_once(world, call, fault);
}

Answer answer_call(World& world, Call& call, const Fault& fault, const HttpRequest& request, const Url& url) {
  if (call.kind != nullptr) {
    Answer answer = answer_for_kind(world, call, fault);
    if (answer) show_version(call, *answer);
    if (answer) show_service_agent(world.store, call, *answer);
    if (!answer && call.kind->is_legacy()) {
      Error& error = answer.error();
      if (error.reason.empty()) error.reason = reason_of(error.code);
      error.status.clear();
    }
    return answer;
  }
  if (const auto project = Projects::asked_for(request.method, url)) return world.projects.get(*project, url);
  if (Projects::is_search(request.method, url)) return search_projects(world.store, url);
  if (Projects::is_test_of_permissions(request.method, url))
    return Projects::test_permissions(request.body, world.settings.denied_permissions,
                                      world.settings.untestable_permissions);
  // In HTML, as from Google's front end: a wrong URL must not pass for an absent resource.
  return std::unexpected(
      Error{.code = 404, .message = fmt::format("No API has {} {}", request.method, url.path), .html = true});
}

Reply reply_to(World& world, Call& call, const HttpRequest& request, const Url& url) {
  const Settings& settings = world.settings;
  Reply reply{.delay = std::chrono::milliseconds(settings.latency_ms)};
  if (!settings.token.empty() && header(request.headers, "Authorization") != "Bearer " + settings.token) {
    reply.response = to_response(std::unexpected(Error{401, status_of(401), "the bearer token is missing or wrong"}));
    return reply;
  }

  const bool writes = call.route != nullptr && is_write(call.route->action);
  const bool lists = call.route != nullptr && call.route->action == Action::kList;
  const auto due = world.faults.take(request.method, url.target, {writes, starts_operation(call), lists});
  const Fault fault = due.value_or(Fault());
  reply.met_fault = due.has_value();
  world.store.moment().partial = fault.partial;
  reply.delay += std::chrono::milliseconds(fault.delay_ms);
  world.store.moment().writes = fault.ignore ? Moment::Writes::kDiscarded : Moment::Writes::kLag;
  if (fault.land || (!fault.error && !fault.drop)) {
    reply.response = to_response(answer_call(world, call, fault, request, url));
    const bool deletes = call.kind != nullptr && call.action == Action::kDelete && reply.response->status == 200;
    if (deletes && (call.kind->is_storage() || call.kind->is_bigquery())) reply.response = HttpResponse{204};
  }
  reply.is_stale = world.store.moment().lagged;
  if (fault.ignore) world.store.moment().changed = false;
  if (fault.drop) reply.response.reset();
  if (fault.error) reply.response = to_response(std::unexpected(*fault.error));
  if (fault.retry_after_seconds) {
    reply.response->headers.emplace_back("Retry-After", std::to_string(*fault.retry_after_seconds));
  }
  return reply;
}

void serve(World& world, const Kind& kind) {
  world.kinds[kind.type] = &kind;
  world.kinds_by_host.clear();
  world.store.table(kind.type).index_by(std::bind_front(&Kind::index_keys, &kind));
  world.store.kinds()[kind.type] = &kind;
}

const std::vector<const Kind*>& served_at(World& world, std::string_view host) {
  const auto [known, is_new] = world.kinds_by_host.try_emplace(std::string(host));
  if (is_new) known->second = kinds_at(world.kinds, host);
  return known->second;
}

Kind part_of(const pb::Api& owner, pb::Api api) {
  if (api.host().empty()) api.set_host(owner.host());
  if (api.base_path().empty()) api.set_base_path(owner.base_path());
  if (api.operations() == pb::SYNCHRONOUS) api.set_operations(owner.operations());
  const int depth = static_cast<int>(std::ranges::count(owner.name(), '/')) + 1;
  const std::string_view above = leading_segments(api.name(), depth);
  const bool is_below = above.size() < api.name().size() && match(owner.name(), above);
  Kind part(std::move(api));
  if (is_below && part.rules.parent.empty()) part.rules.parent = fmt::format("{}/{}", owner.host(), owner.name());
  return part;
}

// A kind's own file knows more of a resource than that of a kind which only has it as a part.
template <class IsKnown>
void add_kinds(const pb::Api& api, std::deque<Kind>& kinds, IsKnown is_known) {
  kinds.emplace_back(api);
  for (const pb::Api& description : api.parts()) {
    if (Kind part = part_of(api, description); !is_known(part.type)) kinds.push_back(std::move(part));
  }
}

// A simulation makes thousands of clouds, which share them. Of two with one type, the later counts.
const std::deque<Kind>& builtin_served() {
  static const std::deque<Kind> kKinds = [] {
    std::deque<Kind> kinds;
    std::ranges::move(containers(), std::back_inserter(kinds));
    const auto is_known = [&](const std::string& type) { return std::ranges::count(kinds, type, &Kind::type) > 0; };
    for (const auto& [api, is_core] : builtin_apis()) {
      const auto first = kinds.size();
      add_kinds(api, kinds, is_known);
      for (auto next = first; next < kinds.size(); ++next) kinds[next].yields = !is_core;
    }
    return kinds;
  }();
  return kKinds;
}

}  // namespace

Cloud::Cloud(Clock clock) : clock_(std::move(clock)), world_(std::make_unique<World>()) {
  for (const Kind& kind : builtin_served()) serve(*world_, kind);
}

Cloud::Cloud(Cloud&&) noexcept = default;
Cloud& Cloud::operator=(Cloud&&) noexcept = default;
Cloud::~Cloud() = default;

void Cloud::add_api(const pb::Api& api) {
  if (api.host().empty()) return;
  auto& added = world_->added_kinds;
  const auto first = added.size();
  add_kinds(api, added, [&](const std::string& type) { return world_->kinds.contains(type); });
  for (auto next = first; next < added.size(); ++next) serve(*world_, added[next]);
}

void Cloud::watch(Watcher watcher) { world_->store.watcher = std::move(watcher); }

Reply Cloud::handle(const HttpRequest& request) {
  World& world = *world_;
  Moment& moment = world.store.moment();
  moment = {.now_ms = clock_(),
            .stale_ms = world.settings.stale_ms,
            .shuffles = world.settings.shuffle,
            .writes = Moment::Writes::kImmediate};
  world.operations.finish_due(world.store);

  Url url = split_url(request);
  const std::string_view host = url.host;
  if (served_at(world, host).empty()) url.host = {};
  if (url.path.starts_with(kControlPath)) return {to_response(control(world, request, url))};

  const std::string path = with_tag_binding_id(url.path);
  url.path = path;
  Call call = parse_call(served_at(world, url.host), world.store, request, url);
  locate_tag_binding(call, host);
  Reply reply = reply_to(world, call, request, url);
  if (call.action == Action::kGetPolicy || call.action == Action::kSetPolicy) call.name += kPolicySuffix;
  reply.action = name_of(call.action);
  reply.resource = call.name;
  reply.is_write = call.route != nullptr && is_write(call.action);
  world.log.add({.time_ms = moment.now_ms,
                 .method = request.method,
                 .host = std::string(host),
                 .target = std::string(url.target),
                 .body = request.body,
                 .authorization = std::string(header(request.headers, "Authorization")),
                 .user_project = std::string(header(request.headers, "X-Goog-User-Project")),
                 .resource = std::move(call.name),
                 .action = call.action,
                 .status = reply.response ? reply.response->status : 0,
                 .applied = moment.changed});
  if (tap) tap(request, reply.response ? reply.response->status : 0);
  return reply;
}

}  // namespace kedge::sandbox

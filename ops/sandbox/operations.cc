#include "ops/sandbox/operations.h"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/methods.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kIdPrefix = "operation-";
constexpr std::uint64_t kNumericIdBase = 9'300'000'000'000'000'000U;  // Compute's ids need not fit an int64.

std::string id_of(const Operation& operation) { return fmt::format("{}{}", kIdPrefix, operation.serial); }

// The host in Compute's links is not the one that takes its calls.
std::string link_to(const pb::Api& api, std::string_view name) {
  return fmt::format("https://{}{}{}", api.operations() == pb::COMPUTE ? "www.googleapis.com" : api.host(),
                     api.base_path(), name);
}

// "projects/P/instances/I", for whatever is within an instance of Cloud SQL.
std::string_view instance_of(std::string_view name) { return leading_segments(name, 4); }

std::string lock_of(const Call& call) {
  const pb::Api& api = call.kind->api;
  if (!api.lock().empty() && api.operations() != pb::SQL_ADMIN) {
    return fmt::format("{}/{}", api.host(), expand(call.kind->in_full(api.lock()), call.parameters));
  }
  if (api.operations() == pb::COMPUTE) return "";
  const std::string name = expand(api.name(), call.parameters);
  return fmt::format("{}/{}", api.host(), api.operations() == pb::SQL_ADMIN ? instance_of(name) : name);
}

std::unexpected<Error> locked(const pb::Api& api, std::string_view lock) {
  if (api.operations() == pb::COMPUTE) {
    return std::unexpected(Error{400, "", fmt::format("{} is not ready", lock), "resourceNotReady"});
  }
  return std::unexpected(Error{409, "ABORTED", fmt::format("another operation is in progress on {}", lock),
                               api.operations() == pb::SQL_ADMIN ? "operationInProgress" : ""});
}

json::object as_longrunning(const Operation& operation) {
  json::object shown{{"name", operation.name}};
  if (!operation.done) return shown;
  shown["done"] = true;
  if (operation.error) {
    shown["error"] =
        json::object{{"code", rpc_number_of(operation.error->status)}, {"message", operation.error->message}};
  } else if (operation.call.route->action == Action::kDelete) {
    object_at(shown, "response")["@type"] = "type.googleapis.com/google.protobuf.Empty";
  } else {
    // Google's may be incomplete, so this one is: a caller that does not read again is found out.
    shown["response"] =
        json::object{{"@type", "type.googleapis.com/kedge.sandbox.Resource"}, {"name", operation.result}};
  }
  return shown;
}

// What Compute and SQL Admin have in common.
json::object with_status(const Operation& operation, std::string_view kind, std::int64_t now_ms) {
  const pb::Api& api = operation.call.kind->api;
  const bool has_begun = operation.done || now_ms > operation.start_ms;
  json::object shown{{"kind", kind},
                     {"name", id_of(operation)},
                     {"status", operation.done ? "DONE" : (has_begun ? "RUNNING" : "PENDING")},
                     {"selfLink", link_to(api, operation.name)},
                     {"targetLink", link_to(api, operation.call.name)},
                     {"insertTime", format_time(Seconds::from_ms(operation.start_ms))}};
  if (has_begun) shown["startTime"] = format_time(Seconds::from_ms(operation.start_ms));
  if (!operation.done) return shown;
  shown["endTime"] = format_time(Seconds::from_ms(operation.end_ms));
  if (const auto& error = operation.error) {
    json::object item{{"code", error->reason.empty() ? error->status : error->reason}, {"message", error->message}};
    if (api.operations() == pb::SQL_ADMIN) {
      item["kind"] = "sql#operationError";
      object_at(shown, "error")["kind"] = "sql#operationErrors";
    }
    object_at(shown, "error")["errors"].emplace_array().emplace_back(std::move(item));
  }
  return shown;
}

json::object as_compute(const Operation& operation, std::int64_t now_ms) {
  const Call& call = operation.call;
  const Action action = call.route->action;
  json::object shown = with_status(operation, "compute#operation", now_ms);
  shown["id"] = std::to_string(kNumericIdBase + operation.serial);
  shown["operationType"] = action == Action::kCreate ? "insert" : (action == Action::kDelete ? "delete" : "update");
  shown["targetId"] = std::to_string(kNumericIdBase + stable_hash(call.name) % 1'000'000'000'000);
  shown["progress"] = operation.done ? 100 : 0;
  const std::string_view scope = leading_segments(operation.name, 4);
  if (match("projects/{project}/zones/{zone}", scope)) shown["zone"] = link_to(call.kind->api, scope);
  if (match("projects/{project}/regions/{region}", scope)) shown["region"] = link_to(call.kind->api, scope);
  if (call.query.contains("requestId")) shown["clientOperationId"] = parameter(call.query, "requestId");
  if (operation.done && operation.error) {
    shown["httpErrorStatusCode"] = operation.error->code;
    shown["httpErrorMessage"] = operation.error->status;
  }
  return shown;
}

json::object as_sql_admin(const Operation& operation, std::int64_t now_ms) {
  const Call& call = operation.call;
  const Action action = call.route->action;
  const std::string_view instance = instance_of(call.name);
  json::object shown = with_status(operation, "sql#operation", now_ms);
  shown["operationType"] = action == Action::kCreate ? "CREATE" : (action == Action::kDelete ? "DELETE" : "UPDATE");
  shown["targetId"] = instance.substr(instance.rfind('/') + 1);
  shown["targetProject"] = parameter(call.parameters, "project");
  return shown;
}

json::object as_container(const Operation& operation, std::int64_t now_ms) {
  json::object shown = with_status(operation, "", now_ms);
  for (const auto* key : {"kind", "insertTime", "error"}) shown.erase(key);
  if (const auto& error = operation.error; error && operation.done)
    shown["error"] = json::object{{"code", rpc_number_of(error->status)}, {"message", error->message}};
  return shown;
}

json::object in_its_dialect(const Operation& operation, std::int64_t now_ms) {
  const pb::Dialect dialect = operation.call.kind->api.operations();
  if (dialect == pb::COMPUTE) return as_compute(operation, now_ms);
  if (dialect == pb::CONTAINER) return as_container(operation, now_ms);
  return dialect == pb::SQL_ADMIN ? as_sql_admin(operation, now_ms) : as_longrunning(operation);
}

// Whether a poll went to the service and the scope that the operation lives in.
bool is_within(const Operation& operation, const Call& poll) {
  return operation.call.kind->api.host() == poll.kind->api.host() &&
         operation.name.starts_with(expand(poll.kind->operation_name, poll.parameters));
}

void show_running(Store& store, Operation& operation, json::object rehearsed) {
  Call& call = operation.call;
  const Subject subject = subject_of(store, *call.kind, call.parameters, &call);
  operation.shows_early = call.action == Action::kCreate && !exists(subject);
  if (!operation.shows_early && !exists(subject)) return;
  json::object meanwhile = operation.shows_early ? std::move(rehearsed) : json::object(subject.before);
  call.kind->rules.while_running(subject, meanwhile);
  for (const json::object* side : {&subject.before, &std::as_const(meanwhile)}) {
    for (const auto& member : *side) {
      const json::value* was = subject.before.if_contains(member.key());
      if (differ_at(subject.before, meanwhile, member.key())) operation.undo[member.key()] = was ? *was : nullptr;
    }
  }
  store.table(call.kind->type).write(subject.name, std::move(meanwhile));
}

void undo_running(Store& store, Operation& operation) {
  Table& table = store.table(operation.call.kind->type);
  const json::object* current = table.find(operation.call.name);
  if (operation.shows_early) {
    table.write(operation.call.name, std::nullopt);
  } else if (current != nullptr && !operation.undo.empty()) {
    json::object resource = *current;
    for (const auto& member : operation.undo) copy_at(operation.undo, resource, member.key());
    table.write(operation.call.name, std::move(resource));
  }
  operation.undo = json::object();
}

void carry_out(Store& store, Operation& operation) {
  Call& call = operation.call;
  store.moment().cause = Change::Cause::kMeanwhile;
  undo_running(store, operation);
  store.moment().cause = Change::Cause::kCall;
  if (!operation.error) {
    if (const Answer answer = perform(store, call); !answer) operation.error = answer.error();
  }
  if (const auto on_end = call.kind->rules.on_end) {
    on_end(subject_of(store, *call.kind, call.parameters, &call), operation.error ? &*operation.error : nullptr);
  }
}

}  // namespace

bool starts_operation(const Call& call) {
  if (call.kind == nullptr || call.kind->api.operations() == pb::SYNCHRONOUS) return false;
  return is_write(call.action) && call.action != Action::kSetPolicy && !call.route->method.synchronous();
}

Answer Operations::start(Store& store, Call& call, const Fault& fault, std::int64_t duration_ms, bool late_conflicts) {
  if (const std::string lock = lock_of(call); locks_.contains(lock)) return locked(call.kind->api, lock);
  Moment& moment = store.moment();
  Operation operation{.call = call,
                      .start_ms = moment.now_ms,
                      .end_ms = moment.now_ms + duration_ms,
                      .ignored = fault.ignore,
                      .expired = fault.operation_expires,
                      .error = fault.operation_error};
  moment.writes = Moment::Writes::kDiscarded;
  Answer rehearsal = perform(store, call);
  if (!rehearsal) {
    if (!rehearsal.error().late && !(late_conflicts && rehearsal.error().stale)) return rehearsal;
    operation.error = rehearsal.error();
  }
  if (operation.error) moment.changed = false;

  const std::uint64_t serial = operation.serial = store.next_serial();
  operation.call.made_id = call.made_id;
  operation.call.name = call.name;
  operation.result = rehearsal && rehearsal->contains("name") ? text_at(*rehearsal, "name") : call.name;
  operation.lock = lock_of(call);
  call.parameters[std::string(kOperationId)] = id_of(operation);
  call.parameters.emplace("id", "-");  // A labelled call need not be about one resource.
  operation.name = expand(call.kind->operation_name, call.parameters);
  if (!operation.lock.empty()) locks_.insert(operation.lock);
  if (call.kind->rules.while_running != nullptr && rehearsal && duration_ms > 0 && !fault.ignore) {
    moment.writes = Moment::Writes::kLag;
    moment.cause = Change::Cause::kMeanwhile;
    show_running(store, operation, *std::move(rehearsal));
  }
  running_.emplace(operation.end_ms, serial);
  const Operation& started = all_.emplace(serial, std::move(operation)).first->second;
  // One that is to expire must not be seen to end, even if it takes no time.
  if (!started.expired) finish_due(store);
  return in_its_dialect(started, moment.now_ms);
}

void Operations::finish_due(Store& store) {
  const Moment present = store.moment();
  while (!running_.empty() && running_.begin()->first <= present.now_ms) {
    Operation& operation = all_.at(running_.extract(running_.begin()).mapped());
    store.moment() = {.now_ms = operation.end_ms, .stale_ms = present.stale_ms};
    if (!operation.ignored) carry_out(store, operation);
    operation.done = true;
    operation.call.body = json::object();
    locks_.erase(operation.lock);
    finished_.push_back(operation.serial);
    if (finished_.size() > kMaxFinished) {
      all_.erase(finished_.front());
      finished_.pop_front();
    }
  }
  store.moment() = present;
}

Answer Operations::poll(Call& call, std::int64_t now_ms) const {
  if (!call.parameters.contains(kOperationId)) return list(call, now_ms);
  const Operation* operation = find(parameter(call.parameters, kOperationId));
  if (operation == nullptr || !is_within(*operation, call)) {
    return not_found(expand(call.kind->operation_name, call.parameters));
  }
  call.name = operation->call.name;
  return in_its_dialect(*operation, now_ms);
}

std::optional<json::object> Operations::current(std::string_view id, std::int64_t now_ms) const {
  const Operation* operation = find(id);
  return operation == nullptr ? std::nullopt : std::optional(in_its_dialect(*operation, now_ms));
}

const Operation* Operations::find(std::string_view id) const {
  if (!id.starts_with(kIdPrefix)) return nullptr;
  const auto found = all_.find(parse_integer(id.substr(kIdPrefix.size())).value_or(0));
  return found == all_.end() || found->second.expired ? nullptr : &found->second;
}

json::object Operations::list(const Call& call, std::int64_t now_ms) const {
  const std::string suffix = fmt::format("/{}", parameter(call.query, "instance"));
  json::array items;
  for (const auto& [serial, operation] : std::views::reverse(all_)) {
    if (operation.expired || !is_within(operation, call)) continue;
    if (suffix == "/" || instance_of(operation.call.name).ends_with(suffix)) {
      items.emplace_back(in_its_dialect(operation, now_ms));
    }
  }
  json::object page{{"kind", "sql#operationsList"}};
  if (!items.empty()) page["items"] = std::move(items);
  return page;
}

}  // namespace kedge::sandbox

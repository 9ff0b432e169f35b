// The engine's calls, from the step that asks for one to its answer.

#include "daemon/engine/engine.h"
#include "daemon/engine/wire.h"
#include "reconcilers/core/fault.h"

namespace kedge {
namespace {

std::string_view host_of(std::string_view url) {
  url.remove_prefix(url.find("//") + 2);
  return url.substr(0, url.find('/'));
}

Budgets::Use use_of(const pb::Intent* write) {
  if (!write) return Budgets::Use::kRead;
  const bool is_whole = write->purpose() == pb::Intent::CREATE || write->purpose() == pb::Intent::DELETE;
  return is_whole ? Budgets::Use::kCreateOrDelete : Budgets::Use::kWrite;
}

// Some services answer 403 for a rate limit, and only the body tells.
bool is_over_quota(const State& state, const pb::Reply& answer) {
  return answer.status() == 429 || (answer.status() == 403 && fault_of(state, answer).sort == Fault::Sort::kTransient);
}

}  // namespace

Lane Engine::lane_of(const Kind& kind, std::string_view url, std::string_view project, const pb::Intent* write) const {
  return budgets_.lane(host_of(url), kind.api(), project, use_of(write));
}

void Engine::launch(const Object& object, const Lane& lane, const Decision& decision, std::int64_t now_ms) {
  const auto& step = decision.steps.front();
  auto& target = targets_[object.state.key()];
  target.in_flight = true;
  if (!rehearsed_) target.reads_alone = false;
  Flight flight{.key = object.state.key(),
                .kind = object.kind,
                .lane = lane,
                .space = decision.space.empty() ? object.key.space : decision.space,
                .credentials = decision.credentials};
  if (const auto* read = std::get_if<Read>(&step)) return send_read(std::move(flight), *read, now_ms);
  flight.host = host_of(url_of(std::get<pb::Intent>(step)));
  flight.method = method_of(std::get<pb::Intent>(step));
  flight.sent_ms = now_ms;
  flights_[++last_call_id_] = std::move(flight);
  budgets_.hold(lane, now_ms);
  unsynced_writes_.emplace_back(state_.head().seq(), last_call_id_);
}

void Engine::send_read(Flight flight, const Read& read, std::int64_t now_ms) {
  flight.read = read;
  flight.host = host_of(read.url);
  flight.method = read.method;
  flight.sent_ms = now_ms;
  calls_.push_back({++last_call_id_, flight.space, to_request(state_, vault_, read),
                    secret(flight.credentials).value_or(""), read.routine && !rehearsed_});
  flights_[last_call_id_] = std::move(flight);
}

void Engine::send_synced_writes(std::int64_t now_ms) {
  while (!unsynced_writes_.empty() && unsynced_writes_.front().first <= synced_seq_) {
    const auto id = unsynced_writes_.front().second;
    unsynced_writes_.pop_front();
    auto& flight = flights_.at(id);
    flight.sent_ms = now_ms;
    budgets_.release(flight.lane, now_ms);
    auto request = to_request(state_, vault_, state_.object(flight.key)->write().intent());
    if (request) {
      calls_.push_back({id, flight.space, std::move(*request), secret(flight.credentials).value_or("")});
    } else {
      answer(id, std::unexpected(request.error()), now_ms);
    }
  }
}

void Engine::answer(std::uint64_t call_id, CallResult result, std::int64_t now_ms) {
  const auto flight = std::move(flights_.extract(call_id).mapped());
  queue_.finish(flight.lane);
  if (collections_.source(flight.key)) return take_page(flight, std::move(result), now_ms);
  targets_[flight.key].in_flight = false;
  auto reply = hear(state_, flight, std::move(result), now_ms);
  record_answer(flight.key, flight.read, std::move(reply), flight.took_ms(now_ms), now_ms);
  // `replay --verify` relies on a decision after each answer.
  step(flight.key, std::nullopt, true, now_ms);
}

pb::Reply Engine::hear(State& state, const Flight& flight, CallResult result, std::int64_t now_ms) {
  const auto& kind = *flight.kind;
  const auto sent = kind.has_secrets() ? or_empty(state.object(flight.key)).write().intent().http() : pb::HttpCall();
  auto reply = to_reply(state, vault_, kind, sent, std::move(result), now_ms);
  observer_.called(flight.host, flight.method, reply, is_over_quota(state, reply), flight.took_ms(now_ms));
  return reply;
}

}  // namespace kedge

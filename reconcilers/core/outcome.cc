#include "reconcilers/core/outcome.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/identity.h"
#include "reconcilers/core/requests.h"

namespace kedge {
namespace {

using Result = Outcome::Result;

constexpr std::string_view kSlot = "operation";
constexpr std::int64_t kFirstPollMs = 200;
constexpr std::int64_t kLongestPollMs = 15'000;

// Below the API's base path. Links in answers name other hosts, so only their relative names are used.
std::string operation_path(const Object& object, const json::object& operation) {
  auto name = text_at(operation, "name");
  if (name.empty()) return {};
  switch (object.kind->api().operations()) {
    case pb::COMPUTE:
      return std::string(relative_name(text_at(operation, "selfLink")));
    case pb::SQL_ADMIN: {
      const auto identity = Identity::parse(*object.kind, object.state.findings().name());
      return identity ? fmt::format("projects/{}/operations/{}", identity->project(), name) : "";
    }
    case pb::CONTAINER: {
      const auto identity = Identity::parse(*object.kind, object.state.findings().name());
      return identity ? expand("projects/{project}/locations/{location}/operations/", identity->parameters) + name : "";
    }
    default:
      return name;
  }
}

bool is_done(const Object& object, const json::object& operation) {
  if (object.kind->api().operations() == pb::LONGRUNNING) return is_true(find(operation, "done"));
  return text_at(operation, "status") == "DONE";
}

// A failed operation is fetched with HTTP 200 like any other.
void conclude(Outcome& outcome, const json::object& operation) {
  const auto& error = object_of(find(operation, "error"));
  outcome.result = error.empty() ? Result::kLanded : Result::kFailed;
  if (error.empty()) return;
  const auto* status = find(operation, "httpErrorStatusCode");
  outcome.fault = fault_of_operation(error, status && status->is_int64() ? static_cast<int>(status->get_int64()) : 0);
}

void give_up(Outcome& outcome, std::string why) {
  outcome.result = Result::kUnknown;
  outcome.fault = {.may_have_landed = true, .message = std::move(why)};
}

void follow(Outcome& outcome, const State& state, const Object& object, const json::object& accepted) {
  static const RE2 kPath(R"re([\w:-][\w.:-]*(/[\w:(-][\w.:()@-]*)*)re");
  const auto path = operation_path(object, accepted);
  if (!RE2::FullMatch(path, kPath)) return give_up(outcome, "the answer names no operation");
  const auto accepted_ms = outcome.time_ms;
  outcome.result = Result::kRunning;
  const auto identity = Identity::parse(*object.kind, object.state.findings().name());
  outcome.poll =
      Read{std::string(kSlot), api_url(*object.kind, object, path, identity ? identity->parameters : Parameters())};
  outcome.poll_ms = accepted_ms + kFirstPollMs;

  const auto* poll = reading_in(object.state, kSlot);
  if (!poll || poll->seq() < outcome.seq) return;
  outcome.seq = poll->seq();
  outcome.time_ms = poll->time_ms();
  if (is_success(poll->reply())) {
    const auto operation = parse_or_empty(state.body(poll->reply().body()));
    if (is_done(object, operation)) return conclude(outcome, operation);
    // The longer it has run, the longer it is likely to.
    outcome.poll_ms = poll->time_ms() + std::clamp((poll->time_ms() - accepted_ms) / 4, kFirstPollMs, kLongestPollMs);
    return;
  }
  outcome.fault = fault_of(state, poll->reply());
  if (outcome.fault.sort == Fault::Sort::kNotFound) return give_up(outcome, "its operation is no longer known");
  outcome.poll_fails = true;
  outcome.poll_fails_for_good = outcome.fault.is_lasting(poll->failures());
  outcome.poll_ms = poll->time_ms() + outcome.fault.backoff_ms(poll->failures(), object.state.uid());
}

}  // namespace

Outcome outcome_of(const State& state, const Object& object) {
  if (!object.state.has_write()) return {};
  const auto& write = object.state.write();
  if (!write.has_answer()) return {.result = Result::kRunning, .seq = write.seq(), .time_ms = write.time_ms()};

  const auto& answer = write.answer();
  Outcome outcome{.result = Result::kLanded, .seq = answer.seq(), .time_ms = answer.time_ms()};
  const auto text = state.body(answer.reply().body());
  const auto body = text.empty() ? json::object() : parse_object(text);
  if (!is_success(answer.reply()) || !body) {
    outcome.fault = fault_of(state, answer.reply());
    outcome.result = outcome.fault.may_have_landed ? Result::kUnknown : Result::kFailed;
  } else if (write.intent().starts_operation()) {
    is_done(object, *body) ? conclude(outcome, *body) : follow(outcome, state, object, *body);
  }
  return outcome;
}

}  // namespace kedge

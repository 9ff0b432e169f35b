#include "tests/simulation/simulator/mishaps.h"

#include <array>

#include "ops/sandbox/error.h"

namespace kedge::simulator {

std::span<const Mishap> mishaps() {
  using enum Mishap::Hits;
  using enum Mishap::Way;
  static constexpr auto kAll = std::to_array<Mishap>({
      {"no connection", kAny, kTurnedAway, Mishap::kNotSent, "", "", true},
      {"request lost", kAny, kTurnedAway, Mishap::kLost},
      {"expired token", kAny, kTurnedAway, 401, "UNAUTHENTICATED", "authError", true},
      {"403", kAny, kTurnedAway, 403, "PERMISSION_DENIED", "forbidden", true},
      {"403 for a rate limit", kAny, kTurnedAway, 403, "PERMISSION_DENIED", "rateLimitExceeded", true},
      {"409", kWrites, kTurnedAway, 409, "ABORTED", "aborted"},
      {"409 for another operation", kWrites, kTurnedAway, 409, "ABORTED", "operationInProgress", true},
      {"412", kWrites, kTurnedAway, 412, "FAILED_PRECONDITION", "conditionNotMet"},
      {"429", kAny, kTurnedAway, 429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", true},
      {"500", kAny, kTurnedAway, 500, "INTERNAL", "backendError"},
      {"503", kAny, kTurnedAway, 503, "UNAVAILABLE", "backendError", true},
      {"200 in HTML", kAny, kTurnedAway, 200},
      {"404 in HTML", kAny, kTurnedAway, 404, "", "", true},
      {"502 in HTML", kAny, kTurnedAway, 502, "", "", true},
      {"write lands, answer lost", kWrites, kLands, Mishap::kLost},
      {"write lands, 500", kWrites, kLands, 500, "INTERNAL", "backendError"},
      {"write lands, 502 in HTML", kWrites, kLands, 502},
      {"write lands after its connection is lost", kWrites, kLandsLate, Mishap::kLost},
      {"write lands after a 504", kWrites, kLandsLate, 504, "DEADLINE_EXCEEDED", "backendError"},
      {"slow answer", kAny, kSlow},
      {.name = "partial listing", .hits = kReads, .way = kOrdered, .order = R"({"partial": true})"},
      {.name = "failed operation",
       .hits = kWrites,
       .way = kOrdered,
       .order = R"({"operationError": true, "rpcStatus": "INTERNAL", "reason": "INTERNAL_ERROR"})"},
      {.name = "expired operation", .hits = kWrites, .way = kOrdered, .order = R"({"operationExpires": true})"},
  });
  return kAll;
}

HttpResult Mishap::answer(const HttpRequest& request, Lot& lot) const {
  if (status == kNotSent) return std::unexpected(CallFailure{CallFailure::Kind::kNotSent, "connection refused"});
  if (status == kLost) return std::unexpected(CallFailure{CallFailure::Kind::kLost, "connection reset"});
  // An error may quote the request, secrets and all.
  auto response = sandbox::to_response(std::unexpected(sandbox::Error{.code = status,
                                                                      .status = std::string(rpc_status),
                                                                      .message = "could not serve " + request.body,
                                                                      .reason = std::string(reason),
                                                                      .html = rpc_status.empty()}));
  if ((status == 429 || status == 503) && lot.in_thousand(300))
    response.headers.emplace_back("Retry-After", std::to_string(lot.between(1, 30)));
  return response;
}

}  // namespace kedge::simulator

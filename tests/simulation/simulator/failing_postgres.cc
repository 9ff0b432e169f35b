// What goes wrong on the way to a PostgreSQL server and to a Teams API.
#include <fmt/format.h>

#include <array>

#include "tests/simulation/simulator/failing_machine.h"

namespace kedge::simulator {
namespace {

struct Trouble {
  std::string_view name;
  Mishap::Way way = Mishap::Way::kTurnedAway;
  CallFailure::Kind failure = CallFailure::Kind::kLost;
  std::string_view sqlstate;  // With these two, it is an answer.
  int status = 0;

  CallResult answer(const CallRequest& request) const {
    if (status == 0) return std::unexpected(CallFailure{failure, std::string(name)});
    if (std::holds_alternative<OutsideRequest>(request)) return HttpResponse{.status = status, .body = "{}"};
    return SqlResponse{.sqlstate = std::string(sqlstate), .message = std::string(name)};
  }
};

constexpr auto kTroubles = std::to_array<Trouble>({
    {.name = "SQL or teams: no connection", .failure = CallFailure::Kind::kNotSent},
    {.name = "SQL or teams: login refused", .failure = CallFailure::Kind::kRefused},
    {.name = "SQL or teams: request lost"},
    {.name = "SQL deadlock, or teams: 500", .sqlstate = "40P01", .status = 500},
    {.name = "SQL lock timeout, or teams: 403", .sqlstate = "55P03", .status = 403},
    {.name = "SQL commits and the session ends, or teams: 200 with no list",
     .way = Mishap::Way::kLands,
     .sqlstate = "57P01",
     .status = 200},
    {.name = "SQL commits, answer lost", .way = Mishap::Way::kLands},
    {.name = "SQL commits after its connection is lost", .way = Mishap::Way::kLandsLate},
});

}  // namespace

std::vector<std::string> FailingMachine::names_of_outside_faults() {
  std::vector<std::string> names;
  names.reserve(kTroubles.size());
  for (const auto& trouble : kTroubles) names.emplace_back(trouble.name);
  return names;
}

CallResult FailingMachine::arrive_outside(const CallRequest& request) {
  const auto* sql = std::get_if<SqlRequest>(&request);
  if (!sql) return postgres.handle(std::get<OutsideRequest>(request).http);
  auto response = postgres.handle(*sql);
  if (is_write(*sql))
    logbook_.note(fmt::format("postgres: {} -> {}", fmt::join(sql->statements, "; "), response.sqlstate));
  return response;
}

void FailingMachine::carry_outside(const CallRequest& request, Respond respond) {
  auto lot = occasions_.next("outside", subject_of(request));
  auto out_ms = lot.between(1, mix_.longest_call_ms / 2);
  const auto back_ms = lot.between(1, mix_.longest_call_ms / 2);
  const auto* trouble = &kTroubles.at(lot.next() % kTroubles.size());
  if (strikes(lot, is_write(request) ? mix_.on_writes : mix_.on_reads)) {
    logbook_.cause(lot, fmt::format("{}: {}", trouble->name, subject_of(request)));
    logbook_.count("fault", trouble->name);
    respond(out_ms + back_ms, trouble->answer(request));
    if (trouble->way == Mishap::Way::kTurnedAway) return;
    if (trouble->way == Mishap::Way::kLandsLate) out_ms = lot.between(out_ms, kLatestLandingMs);
    respond = [](std::int64_t, const CallResult&) {};
  }
  last_arrival_ms_ = std::max(last_arrival_ms_, now_ms() + out_ms);
  after(out_ms, [=, this, respond = std::move(respond)] { respond(back_ms, arrive_outside(request)); });
}

}  // namespace kedge::simulator

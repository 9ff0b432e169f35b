#include <fmt/core.h>

#include "ops/sandbox/document.h"
#include "ops/sandbox/rules.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kReservations =
    "bigqueryreservation.googleapis.com/projects/{project}/locations/{location}/reservations/{id}";
constexpr std::string_view kAssignments =
    "bigqueryreservation.googleapis.com/projects/{project}/locations/{location}/reservations/{reservation}/"
    "assignments/{id}";
constexpr std::string_view kCommitments =
    "bigqueryreservation.googleapis.com/projects/{project}/locations/{location}/capacityCommitments/{id}";

constexpr std::string_view kDefaultEdition = "ENTERPRISE";
constexpr std::string_view kOnDemand = "none";  // stands for no reservation in an assignment's name

Seconds now(const Subject& subject) { return Seconds::from_ms(subject.store.moment().now_ms); }

void complete_reservation(const Subject& subject, json::object& reservation) {
  reservation.emplace("edition", kDefaultEdition);
  reservation.emplace("creationTime", format_time(now(subject)));
  reservation["updateTime"] = format_time(now(subject));
  for (const std::string_view field : {"primaryLocation", "originalPrimaryLocation"}) {
    if (reservation.contains("secondaryLocation")) {
      reservation.emplace(field, parameter(subject.parameters, "location"));
    } else {
      reservation.erase(field);
    }
  }
}

Verdict check_failover(const json::object& before, const json::object& after) {
  if (!after.contains("secondaryLocation")) {
    if (text_at(before, "primaryLocation") == text_at(before, "originalPrimaryLocation")) return {};
    return failed_precondition("secondaryLocation cannot be cleared while the reservation is failed over");
  }
  if (text_at(after, "edition") != "ENTERPRISE_PLUS") {
    return invalid("secondaryLocation needs the ENTERPRISE_PLUS edition");
  }
  if (text_at(after, "secondaryLocation") == text_at(after, "primaryLocation")) {
    return invalid("secondaryLocation must differ from the primary location");
  }
  return {};
}

Verdict check_reservation(const Subject& subject, const json::object& after) {
  if (parameter(subject.parameters, "id") == kOnDemand) return invalid("the id \"none\" is reserved");
  for (const std::string_view path : {"slotCapacity", "concurrency", "maxSlots", "autoscale.maxSlots"}) {
    if (integer_at(after, path) < 0) return invalid(fmt::format("{} must not be negative", path));
  }
  if (text_at(after, "edition") == "STANDARD" && after.contains("slotCapacity")) {
    return invalid("a STANDARD reservation cannot have baseline slots: slotCapacity must be 0");
  }
  if (after.contains("maxSlots") != after.contains("scalingMode")) {
    return invalid("maxSlots and scalingMode must be set together");
  }
  if (after.contains("maxSlots") && integer_at(after, "autoscale.maxSlots") != 0) {
    return invalid("only one of maxSlots and autoscale.maxSlots may be set");
  }
  if (after.contains("maxSlots") && integer_at(after, "maxSlots") <= integer_at(after, "slotCapacity")) {
    return invalid("maxSlots must be above slotCapacity");
  }
  return check_failover(subject.before, after);
}

Verdict check_reservation_delete(const Subject& subject) {
  Verdict verdict;
  subject.store.table(kAssignments)
      .scan(subject.name + "/", "", Table::View::kCurrent, [&](const std::string& name, const json::object&) {
        verdict = failed_precondition(fmt::format("the reservation still has assignments, such as {}", name));
        return false;
      });
  return verdict;
}

// The call goes to the secondary location, while the reservation keeps the name that it was made under.
Result<std::string> fail_over(const Subject& subject, const json::object& body) {
  for (const auto& [key, mode] : body) {
    if (key != "failoverMode" || (mode != "SOFT" && mode != "HARD" && mode != "FAILOVER_MODE_UNSPECIFIED")) {
      return invalid("the body may only hold failoverMode, which is SOFT or HARD");
    }
  }
  Table& table = subject.store.table(kReservations);
  const std::string prefix = expand("projects/{project}/", subject.parameters);
  const std::string suffix = expand("/{id}", subject.parameters);
  const std::string_view here = parameter(subject.parameters, "location");
  for (const std::string& name : table.holders(link_key("secondaryLocation", here))) {
    if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
    json::object reservation = *table.find(name);
    reservation["secondaryLocation"] = std::string(text_at(reservation, "primaryLocation"));
    reservation["primaryLocation"] = here;
    reservation["updateTime"] = format_time(now(subject));
    table.write(name, std::move(reservation));
    return name;
  }
  if (subject.before.empty()) return not_found(subject.name);
  return failed_precondition("a failover must be called in the reservation's secondary location");
}

Verdict check_assignment_parent(const Subject& subject) {
  const std::string_view id = parameter(subject.parameters, "reservation");
  if (id.empty() || id == kOnDemand) return {};  // A listing across reservations has no id.
  const std::string name =
      expand("projects/{project}/locations/{location}/reservations/{reservation}", subject.parameters);
  if (subject.store.table(kReservations).find(name) == nullptr) return not_found(name);
  return {};
}

void complete_assignment(const Subject& /*subject*/, json::object& assignment) {
  assignment.emplace("state", "ACTIVE");
}

Verdict check_assignment(const Subject& /*subject*/, const json::object& after) {
  for (const std::string_view format : {"projects/{id}", "folders/{id}", "organizations/{id}"}) {
    if (match(format, text_at(after, "assignee"))) return {};
  }
  return invalid("assignee must be projects/ID, folders/NUMBER or organizations/NUMBER");
}

// 0 for what is no plan.
std::int64_t term_seconds(std::string_view plan) {
  if (plan.starts_with("FLEX")) return 60;
  if (plan.starts_with("MONTHLY")) return 30 * kDaySeconds;
  if (plan == "TRIAL") return 182 * kDaySeconds;
  if (plan.starts_with("ANNUAL")) return 365 * kDaySeconds;
  return plan == "THREE_YEAR" ? 1095 * kDaySeconds : 0;
}

void complete_commitment(const Subject& subject, json::object& commitment) {
  const std::string plan(text_at(commitment, "plan"));
  commitment.emplace("state", "ACTIVE");
  commitment.emplace("edition", kDefaultEdition);
  commitment.emplace("commitmentStartTime", format_time(now(subject)));
  if (differ_at(subject.before, commitment, "plan")) {
    Seconds end = now(subject);
    end.whole += term_seconds(plan);
    commitment["commitmentEndTime"] = format_time(end);
  }
  if (plan == "TRIAL") commitment.emplace("renewalPlan", "FLEX");
  if (term_seconds(plan) >= term_seconds("ANNUAL")) commitment.emplace("renewalPlan", plan);
}

Verdict check_commitment(const Subject& subject, const json::object& after) {
  const std::string_view from = text_at(subject.before, "plan");
  const std::string_view to = text_at(after, "plan");
  if (integer_at(after, "slotCount") < 0) return invalid("slotCount must be positive");
  if (term_seconds(to) == 0) return invalid(fmt::format("{} can only be a renewalPlan", to));
  if (to != from && term_seconds(to) <= term_seconds(from)) {
    return failed_precondition(fmt::format("the plan can only change to a longer one, not from {} to {}", from, to));
  }
  return {};
}

Verdict check_commitment_delete(const Subject& subject) {
  const std::string_view end = text_at(subject.before, "commitmentEndTime");
  if (parse_time(end).value_or(Seconds()) <= now(subject)) return {};
  return failed_precondition(fmt::format("the commitment cannot be deleted before its term ends at {}", end));
}

}  // namespace

RuleBook reservation_rules() {
  RuleBook book;
  book[kReservations] = {.links = {"secondaryLocation"},
                         .complete = complete_reservation,
                         .check_write = check_reservation,
                         .check_delete = check_reservation_delete};
  book[kReservations].verbs["failoverReservation"] = fail_over;
  book[kAssignments] = {.makes_ids = true,
                        .check_parent = check_assignment_parent,
                        .complete = complete_assignment,
                        .check_write = check_assignment};
  book[kCommitments] = {.makes_ids = true,
                        .complete = complete_commitment,
                        .check_write = check_commitment,
                        .check_delete = check_commitment_delete};
  return book;
}

}  // namespace kedge::sandbox

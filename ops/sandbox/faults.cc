#include "ops/sandbox/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ops/sandbox/document.h"

namespace kedge::sandbox {
namespace {

bool is_set(const json::object& order, std::string_view key) { return order.contains(key) && order.at(key) != false; }

Verdict check_order(const json::object& order) {
  using enum Option::Type;
  Verdict verdict = check_options(order, {{"method", kText},
                                          {"path", kText},
                                          {"skip", kInteger},
                                          {"count", kInteger, -1},
                                          {"status", kInteger, 300, 599},
                                          {"message", kText},
                                          {"reason", kText},
                                          {"rpcStatus", kText},
                                          {"html", kFlag},
                                          {"retryAfter", kInteger},
                                          {"drop", kFlag},
                                          {"ignore", kFlag},
                                          {"delayMs", kInteger},
                                          {"operationError", kFlag},
                                          {"operationExpires", kFlag},
                                          {"partial", kFlag},
                                          {"land", kFlag}});
  if (!verdict) return verdict;
  const auto given = [&](std::string_view key) { return is_set(order, key); };
  constexpr std::array kEffects = {"status",           "drop",   "ignore", "delayMs", "operationError",
                                   "operationExpires", "partial"};
  if (std::ranges::count_if(kEffects, given) != 1) {
    return invalid(fmt::format("a fault has exactly one of {}", fmt::join(kEffects, ", ")));
  }
  for (const std::string_view key : {"message", "reason", "rpcStatus"}) {
    if (given(key) && !given("status") && !given("operationError")) {
      return invalid(fmt::format("{} needs status or operationError", key));
    }
  }
  for (const std::string_view key : {"html", "retryAfter"}) {
    if (given(key) && !given("status")) return invalid(fmt::format("{} needs status", key));
  }
  if (given("land") && !given("status") && !given("drop")) return invalid("land needs status or drop");
  if (given("count") && integer_at(order, "count") == 0) return invalid("count must be positive, or -1 for no end");
  return {};
}

Error error_of(const json::object& order) {
  const int code = order.contains("status") ? static_cast<int>(integer_at(order, "status"))
                                            : http_code_of(text_at(order, "rpcStatus"));
  Error error{code, status_of(code), "a fault was injected into this call"};
  if (order.contains("rpcStatus")) error.status = text_at(order, "rpcStatus");
  if (order.contains("message")) error.message = text_at(order, "message");
  error.reason = text_at(order, "reason");
  error.html = is_set(order, "html");
  return error;
}

}  // namespace

Verdict Faults::add(const json::object& order) {
  if (Verdict verdict = check_order(order); !verdict) return verdict;
  Fault& fault = faults_.emplace_back();
  fault.method = text_at(order, "method");
  fault.path = text_at(order, "path");
  fault.skip = integer_at(order, "skip");
  if (order.contains("count")) fault.count = integer_at(order, "count");
  if (order.contains("status")) fault.error = error_of(order);
  if (order.contains("retryAfter")) fault.retry_after_seconds = integer_at(order, "retryAfter");
  if (is_set(order, "operationError")) fault.operation_error = error_of(order);
  fault.operation_expires = is_set(order, "operationExpires");
  fault.partial = is_set(order, "partial");
  fault.drop = is_set(order, "drop");
  fault.land = is_set(order, "land");
  fault.ignore = is_set(order, "ignore");
  fault.delay_ms = integer_at(order, "delayMs");
  return {};
}

std::optional<Fault> Faults::take(std::string_view method, std::string_view target, Does does) {
  for (auto fault = faults_.begin(); fault != faults_.end(); ++fault) {
    if (!fault->method.empty() && fault->method != method) continue;
    if (!target.contains(fault->path) || (fault->ignore && !does.write) || (fault->partial && !does.list)) continue;
    if ((fault->operation_error || fault->operation_expires) && !does.start_operation) continue;
    if (fault->skip > 0) {
      --fault->skip;
      continue;
    }
    Fault due = *fault;
    if (fault->count > 0) --fault->count;
    if (fault->count == 0) faults_.erase(fault);
    return due;
  }
  return std::nullopt;
}

}  // namespace kedge::sandbox

#include "ops/sandbox/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>
#include <utility>

namespace kedge::sandbox {
namespace {

struct Status {
  std::string_view name;
  int rpc_number = 0;
  int http_code = 0;
};

// Of those that share an HTTP code, the most common comes first.
constexpr auto kStatuses = std::to_array<Status>({{"INVALID_ARGUMENT", 3, 400},
                                                  {"FAILED_PRECONDITION", 9, 400},
                                                  {"OUT_OF_RANGE", 11, 400},
                                                  {"UNAUTHENTICATED", 16, 401},
                                                  {"PERMISSION_DENIED", 7, 403},
                                                  {"NOT_FOUND", 5, 404},
                                                  {"ALREADY_EXISTS", 6, 409},
                                                  {"ABORTED", 10, 409},
                                                  {"RESOURCE_EXHAUSTED", 8, 429},
                                                  {"CANCELLED", 1, 499},
                                                  {"INTERNAL", 13, 500},
                                                  {"DATA_LOSS", 15, 500},
                                                  {"UNIMPLEMENTED", 12, 501},
                                                  {"UNAVAILABLE", 14, 503},
                                                  {"DEADLINE_EXCEEDED", 4, 504}});

Status status_named(std::string_view name) {
  const auto* found = std::ranges::find(kStatuses, name, &Status::name);
  return found == kStatuses.end() ? Status{"UNKNOWN", 2, 500} : *found;
}

HttpResponse json_response(int status, const json::object& body) {
  return {status, {{"Content-Type", "application/json; charset=UTF-8"}}, json::serialize(body)};
}

HttpResponse html_response(const Error& error) {
  std::string text;
  for (const char c : error.message) {
    text += c == '<' ? std::string("&lt;") : std::string(1, c);
  }
  return {error.code,
          {{"Content-Type", "text/html; charset=UTF-8"}},
          fmt::format("<!DOCTYPE html>\n<title>Error {}</title>\n<p>{}</p>\n", error.code, text)};
}

}  // namespace

std::unexpected<Error> invalid(std::string message) {
  return std::unexpected(Error{400, "INVALID_ARGUMENT", std::move(message)});
}

std::unexpected<Error> failed_precondition(std::string message) {
  return std::unexpected(Error{400, "FAILED_PRECONDITION", std::move(message)});
}

std::unexpected<Error> not_found(std::string_view name) {
  return std::unexpected(Error{404, "NOT_FOUND", fmt::format("{} does not exist", name)});
}

std::unexpected<Error> already_exists(std::string message) {
  return std::unexpected(Error{409, "ALREADY_EXISTS", std::move(message)});
}

std::string status_of(int code) {
  if (code == 412) return "FAILED_PRECONDITION";
  const auto* found = std::ranges::find(kStatuses, code, &Status::http_code);
  return std::string(found == kStatuses.end() ? "UNKNOWN" : found->name);
}

int http_code_of(std::string_view status) { return status_named(status).http_code; }

int rpc_number_of(std::string_view status) { return status_named(status).rpc_number; }

std::string_view reason_of(int code) { return code == 404 ? "notFound" : (code == 409 ? "alreadyExists" : "invalid"); }

HttpResponse to_response(const Answer& answer) {
  if (answer) return json_response(200, *answer);
  const Error& error = answer.error();
  if (error.html) return html_response(error);
  json::object body{{"code", error.code}, {"message", error.message}};
  if (!error.status.empty()) body["status"] = error.status;
  if (!error.reason.empty()) {
    body["errors"].emplace_array().emplace_back(
        json::object{{"domain", "global"}, {"reason", error.reason}, {"message", error.message}});
  }
  json::object envelope;
  envelope["error"] = std::move(body);
  return json_response(error.code, envelope);
}

}  // namespace kedge::sandbox

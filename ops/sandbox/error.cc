#include "ops/sandbox/error.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <map>
#include <utility>

namespace kedge::sandbox {
namespace {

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
  static const std::map<int, std::string> kStatuses = {
      {400, "INVALID_ARGUMENT"}, {401, "UNAUTHENTICATED"},     {403, "PERMISSION_DENIED"},  {404, "NOT_FOUND"},
      {409, "ALREADY_EXISTS"},   {412, "FAILED_PRECONDITION"}, {429, "RESOURCE_EXHAUSTED"}, {499, "CANCELLED"},
      {500, "INTERNAL"},         {501, "UNIMPLEMENTED"},       {503, "UNAVAILABLE"},        {504, "DEADLINE_EXCEEDED"}};
  const auto found = kStatuses.find(code);
  return found == kStatuses.end() ? "UNKNOWN" : found->second;
}

HttpResponse to_response(const Answer& answer) {
  if (answer) return json_response(200, *answer);
  const Error& error = answer.error();
  if (error.html) return html_response(error);
  json::object body{{"code", error.code}, {"message", error.message}, {"status", error.status}};
  if (!error.reason.empty()) {
    body["errors"].emplace_array().emplace_back(
        json::object{{"domain", "global"}, {"reason", error.reason}, {"message", error.message}});
  }
  json::object envelope;
  envelope["error"] = std::move(body);
  return json_response(error.code, envelope);
}

}  // namespace kedge::sandbox

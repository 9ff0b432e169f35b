#pragma once

#include <boost/json/object.hpp>
#include <expected>
#include <string>
#include <string_view>

#include "daemon/net/http.h"

namespace kedge::sandbox {

namespace json = boost::json;

// A refusal in Google's terms.
struct Error {
  int code = 0;
  std::string status;  // empty where the API sends none
  std::string message;
  std::string reason;  // for errors[].reason
  bool html = false;   // It comes from a front end, not from the API.
  bool late = false;   // Where the call starts an operation, it is the operation that fails.
  bool stale = false;  // It is about a token, which the setting lateConflicts makes late.
};

template <typename T>
using Result = std::expected<T, Error>;
using Verdict = Result<void>;
using Answer = Result<json::object>;

std::unexpected<Error> invalid(std::string message);
std::unexpected<Error> failed_precondition(std::string message);
std::unexpected<Error> not_found(std::string_view name);
std::unexpected<Error> already_exists(std::string message);

// The most common status for an HTTP code.
std::string status_of(int code);

// For a status such as "NOT_FOUND". One that Google does not have counts as UNKNOWN.
int http_code_of(std::string_view status);
int rpc_number_of(std::string_view status);

// The errors[].reason that the older APIs give with an HTTP code.
std::string_view reason_of(int code);

HttpResponse to_response(const Answer& answer);

}  // namespace kedge::sandbox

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
  std::string status;
  std::string message;
  std::string reason;  // for errors[].reason
  bool html = false;   // It comes from a front end, not from the API.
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

HttpResponse to_response(const Answer& answer);

}  // namespace kedge::sandbox

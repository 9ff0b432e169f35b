#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <variant>

#include "daemon/net/http.h"
#include "daemon/net/sql.h"

namespace kedge {

// To a host that a manifest names. It brings its own token, and gets none of the daemon's.
struct OutsideRequest {
  HttpRequest http;
  std::string kept_field;  // The rest of the answer is none of our business, and may quote the token.
};

// The engine hands these on unopened. A plain HttpRequest is for Google.
using CallRequest = std::variant<HttpRequest, OutsideRequest, SqlRequest>;
using CallResult = std::expected<std::variant<HttpResponse, SqlResponse>, CallFailure>;

struct Call {
  std::uint64_t id = 0;
  std::string space;  // the namespace on whose behalf it is made
  CallRequest request;
  std::string credentials;  // those of the object's ProviderConfig, if it has any
  bool is_routine = false;  // Nobody is waiting for its answer.
};

}  // namespace kedge

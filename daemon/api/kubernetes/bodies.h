#pragma once

#include <expected>
#include <string>

#include "daemon/api/exchange.h"

namespace kedge::kubernetes {

// The Content-Type without its parameters.
std::string media_type(const ApiRequest& request);

// The one object of a body in JSON or YAML, or in the protobuf that Go's clients send for a Secret, a Namespace and
// DeleteOptions.
std::expected<json::object, HttpResponse> read_body(const ApiRequest& request);

}  // namespace kedge::kubernetes

#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "proto/api.pb.h"

namespace kedge::sandbox {

// The `api` part of a kind file, or why the sandbox cannot serve it. It has no host if the kind has no API of its
// own, and there is then nothing to serve.
std::expected<pb::Api, std::string> parse_api(std::string_view kind_file);

struct BuiltinApi {
  pb::Api api;
  bool is_core = false;
};
const std::vector<BuiltinApi>& builtin_apis();

}  // namespace kedge::sandbox

// The routes through which a test or a person inspects and disturbs the sandbox.
#pragma once

#include <string_view>

#include "ops/sandbox/world.h"

namespace kedge::sandbox {

inline constexpr std::string_view kControlPath = "/sandbox/";

// `url.path` starts with kControlPath. `url.host` is a service that the sandbox knows, or empty.
Answer control(World& world, const HttpRequest& request, const Url& url);

}  // namespace kedge::sandbox

#pragma once

#include "daemon/api/exchange.h"

// /kedge/v1/pause, /kedge/v1/resume and /kedge/v1/pauses.
namespace kedge {

HttpResponse pause_route(Backend& backend, const ApiRequest& request);
// It ends pauses, and releases the writes that an upgrade holds.
HttpResponse resume_route(Backend& backend, const ApiRequest& request, const json::object& body);
HttpResponse pauses_route(const Engine& engine);

}  // namespace kedge

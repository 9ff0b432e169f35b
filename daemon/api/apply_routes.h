#pragma once

#include "daemon/api/exchange.h"

// The routes that take many manifests at once: apply, plan and delete.
namespace kedge {

void apply_or_plan(Backend& backend, const ApiRequest& request, json::object body, bool is_plan, const Reply& reply);
HttpResponse delete_objects(Backend& backend, const ApiRequest& request, json::object body);

// As in the `results` of an apply.
json::array problems_view(const Problems& problems);

}  // namespace kedge

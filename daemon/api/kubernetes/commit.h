#pragma once

#include <expected>

#include "daemon/api/kubernetes/forms.h"

// What writes and deletes have in common.
namespace kedge::kubernetes {

// "apply" for `kubectl apply`, by the header that kubectl sends; "" for any other client.
std::string kubectl_command(const ApiRequest& request);

// `values` are those of dryRun in a body, if it has any.
std::expected<bool, HttpResponse> is_dry_run(const ApiRequest& request, const json::array& values = {});

// Whether nobody has changed the object since that version. kedge's own changes of its status do not count: no request
// can set the status, so none can undo them.
bool is_current(const World& world, const pb::ObjectState& object, const std::string& version);

// Stores no secret. It gives the references that the object has for the values that it has, and others for the rest.
Seal trial_seal(const Engine& engine, const std::optional<Object>& stored);

// Submits the change of one object, or tries it out, and shows the object as it is then.
HttpResponse commit(Backend& backend, Submission submission, const Key& key, const Form& form, bool is_dry);

}  // namespace kedge::kubernetes

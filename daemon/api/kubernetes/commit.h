#pragma once

#include <expected>
#include <optional>

#include "daemon/api/kubernetes/forms.h"

// What writes and deletes have in common.
namespace kedge::kubernetes {

// "apply" for `kubectl apply`, by the header that kubectl sends; "" for any other client.
std::string kubectl_command(const ApiRequest& request);

// The 400 for an option that holds a change back, if it is misspelt, empty or mistyped. To pass over it would make a
// real change of a dry run, or delete what was to stay. `body` is a delete's.
std::optional<HttpResponse> refusal_of_options(const ApiRequest& request, const json::object& body = {});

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

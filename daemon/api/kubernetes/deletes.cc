#include "daemon/api/kubernetes/deletes.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/kubernetes/bodies.h"
#include "daemon/api/kubernetes/commit.h"
#include "daemon/api/kubernetes/statuses.h"
#include "reconcilers/core/deletion.h"
#include "reconcilers/core/family.h"

namespace kedge::kubernetes {

HttpResponse remove(Backend& backend, const ApiRequest& request, const Address& address) {
  const auto form = Form::of(address.resource, request);
  if (!form) return form.error();
  const auto options = request.body.empty() ? std::expected<json::object, HttpResponse>() : read_body(request);
  if (!options) return options.error();
  if (auto refusal = refusal_of_options(request, *options)) return std::move(*refusal);
  const auto is_dry = is_dry_run(request, array_of(find(*options, "dryRun")));
  if (!is_dry) return is_dry.error();
  bool abandon = is_true(find(*options, "orphanDependents")) || request.is_set("orphanDependents");
  for (const auto& policy : {text_at(*options, "propagationPolicy"), request.parameter("propagationPolicy")}) {
    // A misspelt Orphan would delete what was meant to stay.
    if (!policy.empty() && policy != "Orphan" && policy != "Background" && policy != "Foreground")
      return bad_request("propagationPolicy must be Orphan, Background or Foreground");
    abandon = abandon || policy == "Orphan";
  }

  const auto world = backend.engine().world();
  const auto& key = address.key;
  const auto object = load_object(world, key.text());
  if (!object) return not_found(key);
  for (const auto& [name, actual] : {std::pair<std::string, std::string>("uid", object->state.uid()),
                                     {"resourceVersion", std::to_string(object->state.resource_version())}}) {
    if (const auto* wanted = member(find(*options, "preconditions"), name); wanted && text_of(wanted) != actual)
      return failure(409, "Conflict",
                     fmt::format("{} has the {} {}, not that of the precondition", key.title(), name, actual));
  }
  if (backend.refused_patches().precede(request, key)) {
    return failure(403, "Forbidden",
                   fmt::format("the change of {} was refused, and kedge does not let --force delete it instead. Apply "
                               "without --force to see why, or delete it by name",
                               key.title()));
  }
  // These delete what nobody asked to be rid of: by `apply --prune`, or by `replace --force` to create it again.
  const auto command = kubectl_command(request);
  const auto why = is_deleting(object->state) ? std::nullopt : why_precious(world, *object);
  if ((command == "apply" || command == "replace") && !abandon && why &&
      std::ranges::count(policy_of(world, *object).may_destroy, "spec") == 0) {
    return failure(403, "Forbidden",
                   fmt::format("{} {}, so `kubectl {}` may not delete it. Delete it by name, or annotate it with "
                               "kedge/allow-destroy: spec",
                               key.title(), *why, command));
  }
  return commit(backend, {.caller = request.caller, .deletions = {key}, .abandon = abandon}, key, *form, *is_dry);
}

}  // namespace kedge::kubernetes

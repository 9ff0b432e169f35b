#pragma once

#include <vector>

#include "reconcilers/schema/import/draft.h"
#include "reconcilers/schema/model/crd.h"
#include "reconcilers/schema/terraform/service_mapping.h"

// The manifest's side of a kind, for a draft that has its `api`.
namespace kedge::importing {

// What can be written goes to `spec` and the rest to `status.observedState`, under the API's own names.
void shape_like_api(Draft& draft);

// The shape of the CRD's stored version. What has no API field is refused, with a note.
void shape_like_crd(const Crd& crd, const std::vector<MappingEntry>& mapping, Draft& draft);

// The API field that holds a resource's labels, or "".
std::string labels_field(const pb::Api& api);

}  // namespace kedge::importing

#pragma once

#include <span>
#include <string>

#include "reconcilers/schema/model/crd.h"

// JSON Schema, draft 7, for manifests. Its objects and enums are closed, so that a slip shows.
namespace kedge {

json::object json_schema_of(const Crd& crd, const Crd::Version& version);

// For each version of each kind: it picks by `kind`. With several kinds, a Namespace, a Secret or a ProviderConfig,
// which often share their files, passes unchecked.
json::object json_schema_of(std::span<const Crd> crds);

// Where kubeconform's {{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json looks.
std::string json_schema_file(const Crd& crd, const Crd::Version& version);

}  // namespace kedge

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/key.h"
#include "reconcilers/schema/problems.h"

namespace kedge {

// What a manifest says beyond the desired state, when it is the output of `kubectl get` or `kedge get`.
struct Provenance {
  bool is_dump = false;
  bool was_ready = false;
  bool was_in_effect = false;  // It was ready with this very spec.
  std::string uid;
  std::string resource_version;
  std::string resource_name;  // status.externalRef, or what the kind has in its place
};

struct Manifest {
  Key key;
  const Kind* kind = nullptr;  // null for a Namespace or a Secret
  // apiVersion, kind, metadata (name, namespace, labels, annotations) and spec. A Secret has type and, in base64, data.
  json::object content;
  Provenance provenance;
};

// Everything that can be checked about one manifest without knowing any other. Gives nothing if it has an error.
std::optional<Manifest> validate(json::value document, std::string_view default_namespace, const Catalog& catalog,
                                 Problems& problems);

// Only which object the document stands for, which is all that deleting needs.
std::optional<Key> identify_document(const json::value& document, std::string_view default_namespace,
                                     const Catalog& catalog, Problems& problems);

}  // namespace kedge

#pragma once

#include <string_view>

#include "reconcilers/schema/catalog.h"

namespace kedge {

// A kind with the features that no built-in one has.
inline constexpr std::string_view kWidgetFile = R"txtpb(kind: "Widget"
group: "example.com"
plural: "widgets"
versions: "v1"
short_names: "wd"
api {
  host: "widgets.googleapis.com"
  base_path: "/v1/"
  name: "projects/{project}/zones/{zone}/widgets/{id}"
  id_pattern: "[a-z]+"
  get { verb: "GET" path: "{name}" }
  create { verb: "POST" path: "{collection}?widgetId={id}" }
  update { verb: "PATCH" path: "{name}" fields: "ratio" }
  delete { verb: "DELETE" path: "{name}" }
  fields { name: "labels" shape: MAP }
  fields { name: "ratio" type: NUMBER default: "0.5" }
  fields { name: "expireTime" type: TIMESTAMP }
  fields { name: "password" sensitive: true }
  fields { name: "state" output_only: true }
  fields {
    name: "disk" type: OBJECT immutable: true
    fields { name: "sizeGb" type: INT64 }
    fields { name: "image" }
  }
  fields {
    name: "parts" type: OBJECT shape: SET key: "id"
    fields { name: "id" }
    fields { name: "count" type: INT32 }
    fields { name: "serial" output_only: true }
  }
}
labels: "labels"
spec { name: "zone" parameter: "zone" }
spec { name: "ratio" }
spec { name: "expireTime" }
spec { name: "password" }
spec { name: "size" api: "disk.sizeGb" }
spec { name: "legacy" refused: "the API has dropped it" }
spec { name: "part" api: "parts" fields { name: "partId" api: "id" } fields { name: "count" } }
status { name: "state" api: "state" }
)txtpb";

// The built-in kinds, and Widget.
inline const Catalog& catalog_with_widget() {
  static const Catalog kCatalog = [] {
    Catalog catalog;
    catalog.add(parse_kind_file(kWidgetFile).value()).value();
    return catalog;
  }();
  return kCatalog;
}

}  // namespace kedge

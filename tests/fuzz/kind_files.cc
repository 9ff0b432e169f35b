// A user's kind file, and all that is made of one that loads.
#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/export/json_schema.h"
#include "reconcilers/schema/export/kind_crd.h"
#include "reconcilers/schema/export/pages.h"
#include "tests/fuzz/target.h"

namespace kedge {

void fuzz(std::string_view input) {
  const auto file = parse_kind_file(std::string(input));
  Catalog catalog;
  if (!file || !catalog.add(*file)) return;
  const auto* kind = catalog.find(file->kind());
  require(kind != nullptr, "a kind that was added is found");
  const auto& host = kind->api().host();
  const bool makes_calls = kind->has_resource() || kind->api().has_iam();
  require(!makes_calls || host.ends_with(".googleapis.com"), "its calls go to Google");
  const auto crd = crd_of(*kind, catalog);
  to_json(crd);
  json_schema_of(crd, crd.stored());
  reference_page(crd, explain(crd, kind));
}

}  // namespace kedge

// What `kedge schema` reads. An input is a descriptor set, or a stream of YAML documents: CRDs and their objects,
// Terraform's schemas and their mappings, and Discovery documents.
#include "reconcilers/schema/changes/change.h"
#include "reconcilers/schema/changes/structure.h"
#include "reconcilers/schema/changes/survey.h"
#include "reconcilers/schema/import/import.h"
#include "reconcilers/schema/terraform/terraform_crds.h"
#include "reconcilers/schema/typed/message_crd.h"
#include "tests/fuzz/target.h"

namespace kedge {
namespace {

void from_descriptors(std::string_view bytes) {
  const auto set = Descriptors::read(bytes, "input");
  if (!set) return;
  for (const auto* message : set->messages()) {
    if (const auto made = crd_of_message(*set, *message)) to_json(made->crd);
  }
}

std::vector<Crd> check_crds(const std::vector<Document>& documents) {
  std::vector<Crd> crds;
  for (const auto& document : documents) {
    if (auto crd = read_structural_crd(document)) crds.push_back(std::move(*crd));
  }
  if (crds.empty()) return crds;
  require(crd_changes({crds.front()}, {crds.front()}).empty(), "a CRD does not differ from itself");
  crd_changes({crds.front()}, {crds.back()});
  for (const bool last_applied : {false, true}) {
    Survey survey({crds.front()}, last_applied);
    for (const auto& document : documents) survey.add(document);
  }
  return crds;
}

void from_terraform(const std::vector<Document>& documents) {
  static const Catalog kCatalog;
  const auto providers = ProviderSchemas::read(to_text(documents.front().value), "input");
  const auto entries = read_service_mapping(documents.back());
  if (!providers || !entries) return;
  for (const auto& crd : terraform_crds(*providers, *entries, {}, kCatalog).crds) to_json(crd);
}

void from_discovery(const Document& document, const std::vector<Crd>& crds) {
  const auto discovery = importing::Discovery::read(document);
  if (!discovery) return;
  for (const auto& resource : discovery->resources()) {
    importing::Order order{.resource = resource.path};
    if (!crds.empty()) order.crd = crds.front();
    auto imported = importing::import_kind(*discovery, order);
    if (!imported) continue;
    const auto text = imported->text();
    const auto file = parse_kind_file(text);
    require(file && Catalog().add(*file), "an imported kind loads");
    require(imported->text_over(text) == text, "to import again changes nothing");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  from_descriptors(input);
  const auto documents = read_yaml(input, "input");
  if (!documents || documents->empty()) return;
  from_discovery(documents->front(), check_crds(*documents));
  from_terraform(*documents);
}

}  // namespace kedge

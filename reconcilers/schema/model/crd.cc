#include "reconcilers/schema/model/crd.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/path.h"
#include "reconcilers/schema/shape_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kCrdApiVersion = "apiextensions.k8s.io/v1";
constexpr std::string_view kCrdKind = "CustomResourceDefinition";

json::object to_json(const Crd::Version& version) {
  json::object object;
  json::array columns;
  for (const auto& column : version.columns) {
    auto& entry = columns.emplace_back(json::object()).get_object();
    if (!column.description.empty()) entry["description"] = column.description;
    entry.insert({{"jsonPath", column.json_path}, {"name", column.name}, {"type", column.type}});
  }
  if (!columns.empty()) object["additionalPrinterColumns"] = std::move(columns);
  object["name"] = version.name;
  object["schema"].emplace_object()["openAPIV3Schema"] = kedge::to_json(version.schema);
  object["served"] = version.served;
  object["storage"] = version.storage;
  if (version.has_status) object["subresources"].emplace_object()["status"] = json::object();
  return object;
}

std::vector<std::string> texts_at(const json::object& object, const std::string& dotted, Problems& problems) {
  std::vector<std::string> texts;
  const auto* list = find(object, dotted);
  if (list == nullptr || !expect_list(*list, dotted, problems)) return texts;
  for (const auto& item : list->get_array()) {
    if (expect_text(item, dotted, problems)) texts.push_back(text_of(&item));
  }
  return texts;
}

std::map<std::string, std::string> text_map_at(const json::object& object, std::string_view dotted) {
  std::map<std::string, std::string> texts;
  for (const auto& pair : object_of(find(object, dotted))) texts[pair.key()] = text_of(&pair.value());
  return texts;
}

Crd::Version read_version(const json::object& object, const std::string& path, Problems& problems) {
  Crd::Version version{.name = text_at(object, "name"),
                       .served = is_true(find(object, "served")),
                       .storage = is_true(find(object, "storage")),
                       .has_status = find(object, "subresources.status") != nullptr};
  if (version.name.empty()) problems.error(path + ".name", "is required");
  for (const auto* key : {"served", "storage"}) {
    if (const auto* truth = find(object, key)) expect_bool(*truth, child_path(path, key), problems);
  }
  for (const auto& item : array_of(find(object, "additionalPrinterColumns"))) {
    const auto& column = object_of(&item);
    version.columns.push_back({text_at(column, "name"), text_at(column, "type"), text_at(column, "jsonPath"),
                               text_at(column, "description")});
  }
  if (const auto* schema = find(object, "schema.openAPIV3Schema")) {
    version.schema = read_schema(*schema, path + ".schema.openAPIV3Schema", problems);
  } else {
    problems.error(path + ".schema.openAPIV3Schema", "is required");
  }
  return version;
}

}  // namespace

const Crd::Version& Crd::stored() const { return *std::ranges::find(versions, true, &Version::storage); }

std::string Crd::singular_name() const { return singular.empty() ? lower(kind) : singular; }

std::string Crd::list_kind_name() const { return list_kind.empty() ? kind + "List" : list_kind; }

json::object to_json(const Crd& crd) {
  json::object metadata;
  for (const auto& [key, text] : crd.annotations)
    put(metadata, std::vector<std::string>{"annotations", key}, json::string(text));
  for (const auto& [key, text] : crd.labels) put(metadata, std::vector<std::string>{"labels", key}, json::string(text));
  metadata["name"] = crd.plural + "." + crd.group;

  json::object names;
  if (!crd.categories.empty()) names["categories"] = json::array(crd.categories.begin(), crd.categories.end());
  names.insert({{"kind", crd.kind}, {"listKind", crd.list_kind_name()}, {"plural", crd.plural}});
  if (!crd.short_names.empty()) names["shortNames"] = json::array(crd.short_names.begin(), crd.short_names.end());
  names["singular"] = crd.singular_name();

  json::object spec{{"group", crd.group}, {"names", names}, {"scope", crd.namespaced ? "Namespaced" : "Cluster"}};
  auto& versions = spec["versions"].emplace_array();
  for (const auto& version : crd.versions) versions.push_back(to_json(version));

  json::object object{{"apiVersion", kCrdApiVersion}, {"kind", kCrdKind}, {"metadata", metadata}};
  object["spec"] = std::move(spec);
  return object;
}

std::expected<Crd, std::string> read_crd(const Document& document) {
  const auto& object = object_of(&document.value);
  Problems problems;
  if (text_at(object, "kind") != kCrdKind) problems.error("kind", fmt::format("must be {}", kCrdKind));
  if (text_at(object, "apiVersion") != kCrdApiVersion) {
    problems.error("apiVersion", fmt::format("must be {}", kCrdApiVersion));
  }
  const auto required = [&](const char* path) {
    auto text = text_at(object, path);
    if (text.empty()) problems.error(path, "is required");
    return text;
  };
  Crd crd{.group = required("spec.group"),
          .kind = required("spec.names.kind"),
          .plural = required("spec.names.plural"),
          .short_names = texts_at(object, "spec.names.shortNames", problems),
          .categories = texts_at(object, "spec.names.categories", problems),
          .namespaced = text_at(object, "spec.scope") != "Cluster",
          .labels = text_map_at(object, "metadata.labels"),
          .annotations = text_map_at(object, "metadata.annotations"),
          .singular = text_at(object, "spec.names.singular"),
          .list_kind = text_at(object, "spec.names.listKind")};
  if (const auto* scope = find(object, "spec.scope"); scope && *scope != "Cluster" && *scope != "Namespaced") {
    problems.error("spec.scope", "must be Namespaced or Cluster");
  }
  for (const auto& version : array_of(find(object, "spec.versions"))) {
    const auto path = index_path("spec.versions", crd.versions.size());
    const auto& name = crd.versions.emplace_back(read_version(object_of(&version), path, problems)).name;
    if (std::ranges::count(crd.versions, name, &Crd::Version::name) > 1)
      problems.error(path + ".name", "is given twice");
  }
  if (std::ranges::count(crd.versions, true, &Crd::Version::storage) != 1) {
    problems.error("spec.versions", "exactly one must have `storage: true`");
  }
  if (!problems.has_error()) return crd;
  const auto& first = problems.all().front();
  return std::unexpected(fmt::format("{}: {}: {}", document.locate(first.path), first.path, first.message));
}

}  // namespace kedge

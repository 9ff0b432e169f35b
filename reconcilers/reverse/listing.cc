#include "reconcilers/reverse/listing.h"

#include <algorithm>
#include <iterator>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Way = Listing::Way;

std::string collection_word(const Kind& kind) {
  const auto segments = split(kind.api().name(), '/');
  return segments.size() < 2 ? "" : segments[segments.size() - 2];
}

const Kind* nearest_parent(const Catalog& catalog, const Kind& kind) {
  const Kind* nearest = nullptr;
  for (const auto& field : kind.spec().fields) {
    const auto* parent = field.spec->reference().parent() ? catalog.find(field.spec->reference().kind()) : nullptr;
    // The project is given, so it is never sought.
    if (parent && parent != &kind && parent->name() != "Project" &&
        (!nearest || parent->api().name().size() > nearest->api().name().size()))
      nearest = parent;
  }
  return nearest;
}

// Where a create puts the id, a listing has it too.
std::string name_in(const Kind& kind, const json::object& item) {
  for (const auto& fill : kind.api().create().fill()) {
    if (auto id = text_at(item, fill.path()); fill.value() == "{id}" && !id.empty()) return id;
  }
  return text_at(item, "name");
}

void add_item(const Kind& kind, Parameters parameters, const json::object& item, ListedPage& page) {
  const auto name = name_in(kind, item);
  const auto stranger = [&] { page.strangers.push_back(name); };
  if (name.starts_with("projects/")) {
    const auto parsed = Identity::parse(kind, name);
    if (!parsed) return stranger();
    // Our own spelling of the project and the location stays.
    for (const auto& hole : kind.resource_name().parameters())
      parameters.try_emplace(hole, parsed->parameters.at(hole));
  }
  parameters.try_emplace("id", name);
  for (const auto& field : kind.spec().fields) {
    const auto& hole = field.spec->parameter();
    const auto own = text_at(item, hole);
    if (!hole.empty()) parameters.try_emplace(hole, own.empty() ? field.spec->default_parameter() : own);
  }
  auto identity = Identity::of(kind, std::move(parameters));
  if (!Identity::parse(kind, identity.name)) return stranger();
  page.found.push_back(std::move(identity));
}

bool warns_of_gap(const json::object& part) {
  const auto code = text_at(part, "warning.code");
  return code == "UNREACHABLE" || code == "PARTIAL_SUCCESS";
}

// Compute gives {"zones/Z": {"disks": [...]}} for each zone and region.
void add_scopes(const Kind& kind, const Parameters& given, const json::object& scopes, ListedPage& page) {
  for (const auto& scope : scopes) {
    const std::string place(scope.key());
    auto parameters = given;
    for (const auto& hole : kind.resource_name().parameters()) {
      if (hole == "scope") parameters[hole] = place;
      if (hole == "zone" || hole == "region") parameters[hole] = place.substr(place.find('/') + 1);
    }
    if (warns_of_gap(object_of(&scope.value()))) page.unreached.push_back(place);
    for (const auto& item : array_of(member(&scope.value(), collection_word(kind))))
      add_item(kind, parameters, object_of(&item), page);
  }
}

}  // namespace

Listing listing_of(const Catalog& catalog, const Kind& kind) {
  const auto& api = kind.api();
  const auto* parent = nearest_parent(catalog, kind);
  if (!api.has_list()) return parent ? Listing{Way::kWithinParent, collection_word(kind), parent} : Listing();
  const auto path = expand(api.list().wide_path().empty() ? api.list().path() : api.list().wide_path(),
                           {{"collection", api.name().substr(0, api.name().rfind('/'))}});
  auto holes = parameters_in(path);
  std::erase(holes, "project");
  if (holes.empty()) return {Way::kByProject, path};
  const auto is_only = [&](std::string_view hole) { return holes.size() == 1 && holes.front() == hole; };
  if (api.operations() == pb::COMPUTE && (is_only("scope") || is_only("zone") || is_only("region")))
    return {Way::kByProject, "projects/{project}/aggregated/" + collection_word(kind)};
  if (is_only("location")) return {Way::kByLocation, path};
  return parent ? Listing{Way::kByParent, path, parent} : Listing();
}

std::expected<ListedPage, std::string> read_page(const Kind& kind, const Parameters& given, const json::object& body) {
  ListedPage page;
  const auto* items = find(body, kind.api().list().items());
  if (items && !items->is_structured()) return std::unexpected("the answer is not in the API's form");
  for (const auto& item : array_of(items)) add_item(kind, given, object_of(&item), page);
  add_scopes(kind, given, object_of(items), page);
  if (std::ranges::count(page.strangers, "") > 0) return std::unexpected("the answer has an item with no name");
  std::ranges::move(unreached_by(body), std::back_inserter(page.unreached));
  return page;
}

std::vector<std::string> unreached_by(const json::object& body) {
  std::vector<std::string> places;
  for (const auto* key : {"unreachable", "unreachables", "failedLocations"}) {
    for (const auto& place : array_of(find(body, key))) places.push_back(text_of(&place));
  }
  for (const auto& warning : array_of(find(body, "warnings"))) {
    if (text_in(&warning, "code") == "REGION_UNREACHABLE") places.push_back(text_in(&warning, "region"));
  }
  if (warns_of_gap(body)) places.push_back(text_at(body, "warning.message"));
  return places;
}

}  // namespace kedge

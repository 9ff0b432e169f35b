#include "reconcilers/core/made_ids.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/data/families.h"
#include "reconcilers/schema/text.h"

namespace kedge::data {
namespace {

constexpr std::string_view kDocumentName = "__name__";

bool ends_in_document_name(const json::array& fields) {
  return !fields.empty() && text_in(&fields.back(), "fieldPath") == kDocumentName;
}

// Firestore ends an index in the document's name, in the direction of the field before it.
json::array with_document_name(json::array fields) {
  if (fields.empty() || ends_in_document_name(fields)) return fields;
  const auto order = text_in(&fields.back(), "order");
  fields.push_back(json::object{{"fieldPath", kDocumentName}, {"order", order.empty() ? "ASCENDING" : order}});
  return fields;
}

bool is_index_of(const json::object& index, const json::object& manifest) {
  const auto scope = text_at(manifest, "spec.queryScope");
  const auto api = text_at(index, "apiScope");
  return (api.empty() || api == "ANY_API") && text_at(index, "queryScope") == (scope.empty() ? "COLLECTION" : scope) &&
         with_document_name(array_of(find(index, "fields"))) ==
             with_document_name(array_of(find(manifest, "spec.fields")));
}

// The server picks an index's id, but a collection has only one with the same fields, so it is found by those.
class FirestoreIndexFamily : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    auto parameters = search.places.front().parameters;
    const bool is_named = find(context.object.manifest, "spec.resourceID") != nullptr;
    if (is_named || (parameters.at("id") != kUnknownId && !is_create_in_doubt(context)))
      return Family::look(context, search, look);
    const auto& listing = context.kind.api().list();
    const auto body = look.fetch_all("list", api_url(context.kind, context.object, listing.path(), parameters));
    if (!body) return;
    // A listing may hold the indexes of other collections too.
    const auto within = "/collectionGroups/" + parameters.at("collectionGroup") + "/indexes/";
    for (const auto& item : array_of(find(*body, listing.items()))) {
      const auto name = text_in(&item, "name");
      const auto id = last_segment(name);
      if (!is_segment(id) || !name.ends_with(within + id) || !is_index_of(object_of(&item), context.object.manifest))
        continue;
      parameters["id"] = id;
      return Family::look(context, {.places = {Identity::of(context.kind, std::move(parameters))}}, look);
    }
    look.absent();
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& /*ownership*/) const override {
    if (live && ends_in_document_name(array_of(find(*live, "fields"))))
      put(desired, "spec.fields", with_document_name(array_of(find(desired, "spec.fields"))));
  }
};

}  // namespace

const Family& firestore_index_family() {
  static const FirestoreIndexFamily kFamily;
  return kFamily;
}

}  // namespace kedge::data

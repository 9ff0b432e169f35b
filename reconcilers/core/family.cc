#include "reconcilers/core/family.h"

#include "reconcilers/core/made_ids.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/iam/iam.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

json::value translated(const pb::View& view, const json::value* value, bool to_view) {
  auto given = value ? *value : json::value();
  for (const auto& word : view.words()) {
    if (*parse_json(to_view ? word.api() : word.view()) == given)
      return *parse_json(to_view ? word.view() : word.api());
  }
  return given;
}

json::value view_of(const pb::View& view, const json::value* value) {
  if (view.how() == pb::View::TRANSLATED) return translated(view, value, true);
  if (!value) return nullptr;
  if (view.how() == pb::View::FIRST) return array_of(value).empty() ? json::value() : array_of(value).front();
  json::array items;
  if (view.how() == pb::View::LISTED) items.push_back(*value);
  for (const auto& entry : object_of(view.how() == pb::View::ENTRIES ? value : nullptr)) {
    auto item = entry.value().is_object() ? entry.value().get_object() : json::object{{"value", entry.value()}};
    item[view.field().key()] = entry.key();
    items.emplace_back(std::move(item));
  }
  return items;
}

// `before` is what the API's field holds.
json::value api_value_of(const pb::View& view, const pb::ApiField& api, const json::value* shown,
                         const json::value* before) {
  if (view.how() == pb::View::TRANSLATED) return translated(view, shown, false);
  if (view.how() == pb::View::LISTED) return array_of(shown).empty() ? json::value() : array_of(shown).front();
  if (view.how() == pb::View::FIRST) {
    auto items = array_of(before);
    if (!items.empty()) items.erase(items.begin());
    if (shown) items.insert(items.begin(), *shown);
    return items.empty() ? json::value() : json::value(std::move(items));
  }
  json::object entries;
  for (const auto& item : array_of(shown)) {
    auto entry = object_of(&item);
    entry.erase(view.field().key());
    entries[text_of(member(&item, view.field().key()))] =
        api.type() == pb::ApiField::OBJECT ? json::value(std::move(entry)) : json::value(text_at(entry, "value"));
  }
  return shown ? json::value(std::move(entries)) : json::value();
}

void put_or_erase(json::object& resource, const std::string& dotted, json::value value) {
  value.is_null() ? erase(resource, split(dotted, '.')) : put(resource, split(dotted, '.'), std::move(value));
}

Writes intents_of(const Context& context, const std::expected<std::vector<Request>, Obstacle>& requests,
                  Intents intents) {
  if (!requests) return std::unexpected(requests.error());
  for (const auto& request : *requests) intents.push_back(intent_of(context, request));
  return intents;
}

}  // namespace

bool Context::directs(std::string_view annotation) const {
  return object.annotation("cnrm.cloud.google.com/" + std::string(annotation)) == "true";
}

void Family::look(Context& context, const Search& search, Look& look) const {
  locate(look, context.kind, search, context.numbers);
}

void Family::to_view(const Context& context, json::object& resource) const {
  for (const auto& view : context.kind.file().views()) {
    if (view.how() != pb::View::BY_CODE)
      put_or_erase(resource, view.field().name(), view_of(view, find(resource, view.of())));
  }
}

void Family::to_api(const Context& context, json::object& resource) const {
  for (const auto& view : context.kind.file().views()) {
    if (view.how() == pb::View::BY_CODE || view.field().output_only()) continue;
    const auto* api = find_api_field(context.kind.api().fields(), view.of());
    put_or_erase(
        resource, view.of(),
        api_value_of(view, api ? *api : view.field(), find(resource, view.field().name()), find(resource, view.of())));
  }
}

Writes Family::create(Context& context, const Diff& diff) const {
  Intents intents = {intent_of(context, create_request(context, diff))};
  auto rest = diff;
  auto made = diff.resource;
  std::erase_if(rest.differences, [&](const Difference& difference) {
    const auto& to = difference.change.to();
    const bool follows = difference.field && difference.field->after_create;
    if (follows) erase(made, split(difference.api_field, '.'));
    return !follows || to == "false" || to == "0" || to == "\"\"";
  });
  return intents_of(context, update_requests(context, made, rest), std::move(intents));
}

Writes Family::update(Context& context, const json::object& live, const Diff& diff) const {
  return intents_of(context, update_requests(context, live, diff), {});
}

Writes Family::remove(Context& context, const json::object& live) const {
  return context.kind.api().has_delete_() ? Intents{delete_intent(context, live)} : Intents();
}

const Family* family_of(const Kind& kind) {
  static const Family kGeneric;
  if (kind.file().code().empty()) return kind.api().server_id() ? &made_ids_family() : &kGeneric;
  for (const auto family_named :
       {bigtable_family, compute_family, iam_family, instance_family, sql_family, storage_family}) {
    if (const auto* family = family_named(kind.file().code())) return family;
  }
  return nullptr;
}

std::optional<Manifest> check_manifest(json::value document, std::string_view default_namespace, const Catalog& catalog,
                                       Problems& problems) {
  auto manifest = validate(std::move(document), default_namespace, catalog, problems);
  if (manifest && manifest->kind) family_of(*manifest->kind)->check(manifest->content, problems);
  if (problems.has_error()) manifest.reset();
  return manifest;
}

Sighting sight(const Family& family, Context& context, const Search& search) {
  Look look(context.world.state, context.object, search.after_seq);
  family.look(context, search, look);
  if (look.is_present()) family.to_view(context, look.sighting.resource);
  return std::move(look.sighting);
}

Diff compare(const Context& context, json::object desired, const json::object* live, Ownership ownership) {
  const auto& family = *family_of(context.kind);
  family.prepare(context, live, desired, ownership);
  auto found = diff(context.kind, context.identity, desired, live, std::move(ownership), context.numbers);
  family.judge(context, live, found);
  return found;
}

json::object in_api_form(const Context& context, json::object resource) {
  family_of(context.kind)->to_api(context, resource);
  for (const auto& view : context.kind.file().views()) {
    if (!find_api_field(context.kind.api().fields(), view.field().name())) resource.erase(view.field().name());
  }
  return resource;
}

}  // namespace kedge

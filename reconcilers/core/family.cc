#include "reconcilers/core/family.h"

#include <algorithm>

#include "reconcilers/core/made_ids.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/views.h"

namespace kedge {
namespace {

// It comes back as it was, and updates follow.
Writes revival(const Context& context) {
  const auto& tombstone = context.kind.api().tombstone();
  if (tombstone.has_revive())
    return Intents{intent_of(context, {.method = tombstone.revive(), .purpose = pb::Intent::CREATE})};
  return std::unexpected(Obstacle{reason::kUpdateFailed,
                                  context.identity.name + " has been deleted, and its id cannot be used while Google "
                                                          "keeps it; restore it by hand, or give another id"});
}

}  // namespace

bool Context::directs(std::string_view annotation) const {
  return object.annotation("cnrm.cloud.google.com/" + std::string(annotation)) == "true";
}

void Family::look(Context& context, const Search& search, Look& look) const {
  locate(look, context.kind, search, context.numbers);
}

void Family::to_view(const Context& context, json::object& resource) const { add_views(context.kind, resource); }

void Family::to_api(const Context& context, json::object& resource) const { take_back_views(context.kind, resource); }

bool Family::abandons(const Object& object) const {
  return std::ranges::any_of(object.kind->spec().fields, [&](const Field& field) {
    return !field.spec->abandons().empty() && text_at(object.manifest, field.path) == field.spec->abandons();
  });
}

Writes Family::create(Context& context, const Diff& diff) const {
  if (context.is_buried) return revival(context);
  Intents intents = {intent_of(context, create_request(context, diff))};
  auto rest = diff;
  auto made = diff.resource;
  std::erase_if(rest.differences, [&](const Difference& difference) {
    const auto& to = difference.change.to();
    const bool follows = difference.field && difference.field->after_create;
    if (follows) erase(made, difference.api_field);
    return !follows || to == "false" || to == "0" || to == "\"\"";
  });
  const auto requests = update_requests(context, made, rest);
  if (!requests) return std::unexpected(requests.error());
  for (const auto& request : *requests) intents.push_back(intent_of(context, request));
  return intents;
}

Writes Family::update(Context& context, const json::object& live, const Diff& diff) const {
  auto requests = update_requests(context, live, diff);
  if (!requests) return std::unexpected(requests.error());
  Intents intents;
  for (auto& request : *requests) intents.push_back(finish(context, diff, request));
  return intents;
}

pb::Intent Family::finish(const Context& context, const Diff& /*diff*/, Request& request) const {
  return intent_of(context, request);
}

Writes Family::remove(Context& context, const json::object& /*live*/) const {
  return context.kind.api().has_delete_() ? Intents{delete_intent(context)} : Intents();
}

const Family* family_of(const Kind& kind) {
  static const Family kGeneric;
  if (kind.file().code().empty()) return kind.api().server_id() ? &made_ids_family() : &kGeneric;
  for (const auto family_named :
       {bigtable_family, compute_family, container_family, data_family, iam_family, instance_family, networking_family,
        postgres_family, resources_family, sql_family, storage_family}) {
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
  const bool is_buried = look.is_present() && is_tombstone(context.kind, look.sighting.resource);
  // An id that the server picks is never asked for again.
  context.is_buried = is_buried && !context.kind.api().server_id();
  if (is_buried) look.absent();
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

json::object& spec_in(json::object& desired) {
  auto& spec = desired["spec"];
  return spec.is_object() ? spec.get_object() : spec.emplace_object();
}

json::object in_api_form(const Context& context, json::object resource) {
  family_of(context.kind)->to_api(context, resource);
  for (const auto& view : context.kind.file().views()) {
    if (!view.in_place() && !find_api_field(context.kind.api().fields(), view.field().name()))
      resource.erase(view.field().name());
  }
  return resource;
}

}  // namespace kedge

#include "reconcilers/core/made_ids.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string id_in(const json::object& resource) {
  const auto name = text_at(resource, resource.contains("name") ? "name" : "id");
  const auto id = last_segment(name);
  return is_segment(id) ? id : "";
}

class MadeIds : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    const auto& place = search.places.front();
    const bool has_id = place.parameters.at("id") != kUnknownId;
    const bool is_named = has_id && find(context.object.manifest, "spec.resourceID") != nullptr;
    const bool in_doubt = !is_named && (is_create_in_doubt(context) || lacks_answered_id(context));
    if (has_id && !in_doubt) return Family::look(context, search, look);
    if (!context.kind.api().has_list()) {
      // A finding needs a read, and here there is nothing of its own to read.
      const auto url = "https://cloudresourcemanager.googleapis.com/v3/projects/" + escape_for_url(place.project());
      if (look.fetch({"project", url})) in_doubt ? ask_for_id(place, look) : look.absent();
      return;
    }
    if (!search.unique.empty()) return find_by_fields(context, in_doubt ? as_sent(context, search) : search, look);
    // Even before a create, a read shows that the API answers, and dates the finding.
    const auto& listing = context.kind.api().list();
    const auto body = look.fetch_all("list", api_url(context.kind, context.object, listing.path(), place.parameters));
    if (!body) return;
    const auto is_free = [&](const json::value& item) { return is_unclaimed(context, place, object_of(&item)); };
    if (in_doubt && std::ranges::any_of(array_of(find(*body, listing.items())), is_free))
      return ask_for_id(place, look);
    look.absent();
  }

  // The last create may still be running, and Google refuses a second one only if it has the same unique values.
  Writes create(Context& context, const Diff& diff) const override {
    for (const auto& hole : parameters_in(context.kind.api().list().path())) {
      if (!context.identity.parameters.contains(hole) && !diff.resource.contains(hole))
        return std::unexpected(Obstacle{reason::kUpdateFailed, "the manifest gives no " + hole, true, "spec"});
    }
    auto intents = Family::create(context, diff);
    if (!intents || context.kind.api().unique_by().empty() || !is_create_in_doubt(context) ||
        context.last.result != Outcome::Result::kUnknown)
      return intents;
    const auto& last = context.last_intent();
    auto& again = intents->front();
    *again.mutable_http() = last.http();
    *again.mutable_changes() = last.changes();
    *again.mutable_values() = last.values();
    again.set_digest(last.digest());
    return intents;
  }

 private:
  // A create made what it sent, whatever has become of the manifest since.
  static Search as_sent(const Context& context, Search search) {
    const auto body = parse_or_empty(context.last_intent().http().body());
    const auto& envelope = context.kind.api().create().envelope();
    for (const auto& sent : unique_values(context.kind, envelope.empty() ? body : object_of(find(body, envelope)))) {
      if (!sent.value().is_null()) search.unique[sent.key()] = sent.value();
    }
    return search;
  }

  void find_by_fields(Context& context, const Search& search, Look& look) const {
    const auto& kind = context.kind;
    auto parameters = search.places.front().parameters;
    auto asked = parameters;
    for (const auto& pair : search.unique) asked.try_emplace(pair.key(), text_of(&pair.value()));
    // Its parent is yet to be made, or not given, so nothing lies in it.
    const auto is_pending = [&](const std::string& hole) { return asked[hole] == kStandIn || asked[hole].empty(); };
    if (std::ranges::any_of(parameters_in(kind.api().list().path()), is_pending)) return look.absent();
    const auto body = look.fetch_all("list", api_url(kind, context.object, kind.api().list().path(), asked));
    if (!body) return;
    if (!array_of(find(*body, "unreachable")).empty())
      return static_cast<void>(look.unknown("the listing is incomplete"));
    for (const auto& listed : array_of(find(*body, kind.api().list().items()))) {
      const auto& item = object_of(&listed);
      if (id_in(item).empty() || is_tombstone(kind, item) || !has_unique_values(kind, item, search, context.numbers))
        continue;
      parameters["id"] = id_in(item);
      return Family::look(context, {.places = {Identity::of(kind, std::move(parameters))}}, look);
    }
    look.absent();
  }

  static bool lacks_answered_id(const Context& context) {
    return context.last_intent().purpose() == pb::Intent::CREATE && context.last.result == Outcome::Result::kLanded &&
           made_id(context).empty() && !context.object.state.findings().present();
  }

  static bool is_unclaimed(const Context& context, Identity place, const json::object& item) {
    place.parameters["id"] = id_in(item);
    const auto claim = claim_on(context.kind, Identity::of(context.kind, std::move(place.parameters)));
    return std::ranges::all_of(context.world.state.linked(Link::kClaims, claim),
                               [&](const std::string& key) { return key == context.object.state.key(); });
  }

  static void ask_for_id(const Identity& place, Look& look) {
    look.wait({reason::kNeedsConsent,
               fmt::format("The create may have made a resource in {}, but no answer gave its id. Set spec.resourceID "
                           "to that id; if it is not there, delete the object with --abandon and apply it again",
                           place.parameters.at("collection"))});
  }
};

}  // namespace

const Family& made_ids_family() {
  static const MadeIds kMadeIds;
  return kMadeIds;
}

std::string made_id(const Context& context) {
  const auto body_of = [&](const pb::Reading& reading) {
    return parse_or_empty(context.world.state.body(reading.reply().body()));
  };
  auto answer = body_of(context.object.state.write().answer());
  if (!context.last_intent().starts_operation()) return id_in(answer);
  const auto* poll = context.last.poll ? reading_in(context.object.state, context.last.poll->slot) : nullptr;
  if (poll) answer = body_of(*poll);
  return id_in(answer.contains("targetLink") ? json::object{{"name", answer["targetLink"]}}
                                             : object_of(find(answer, "response")));
}

bool is_create_in_doubt(const Context& context) {
  const auto& findings = context.object.state.findings();
  if (context.last_intent().purpose() != pb::Intent::CREATE || findings.present()) return false;
  return context.last.result == Outcome::Result::kUnknown ||
         (context.last.result == Outcome::Result::kFailed && findings.create_sent());
}

}  // namespace kedge

// Kinds that stand for one named item in a list of another resource. The list is the last collection in their name.
#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/doubt.h"
#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/networking/families.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge::networking {
namespace {

constexpr std::string_view kHolderSlot = "get";
constexpr std::int64_t kSlowestListReadMs = 10'000;
// From the start of a read to the last moment at which a write may follow it: see Pass::write.
constexpr std::int64_t kOldestListMs = kSlowestListReadMs + 15'000;

std::string list_name(const Identity& identity) { return split(identity.parameters.at("collection"), '/').back(); }

class Members : public Family {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    const auto& place = search.places.front();
    const auto holder =
        look.fetch({std::string(kHolderSlot),
                    api_url(context.kind, call_labelled(context.kind, "read").path(), place.parameters)});
    if (!holder) return;
    if (text_at(*holder, "name").empty()) {
      look.unknown("the answer holds no resource");
      return;
    }
    for (const auto& item : array_of(find(*holder, list_name(place)))) {
      if (text_in(&item, "name") == place.parameters.at("id")) return look.found(place, item.get_object());
    }
    look.absent();
  }
};

class Peerings : public Members {
 public:
  // The API insists on it, and no manifest has a field for it.
  void to_api(const Context& /*context*/, json::object& resource) const override {
    resource["exchangeSubnetRoutes"] = true;
  }
};

// The other objects that stand for items of the same list.
std::vector<std::string> list_neighbours(const Context& context) {
  const auto prefix = context.identity.parameters.at("collection") + "/";
  std::vector<std::string> keys;
  context.world.state.objects(context.kind.name(), [&](const pb::ObjectState& other) {
    if (other.key() != context.object.state.key() && other.findings().name().starts_with(prefix))
      keys.push_back(other.key());
  });
  return keys;
}

// A read that begins at this time or later shows all that the object has written.
std::int64_t writes_shown_ms(const World& world, const Object& object) {
  const auto& kind = *object.kind;
  const auto outcome = outcome_of(world.state, object);
  if (outcome.result == Outcome::Result::kNone) return 0;
  if (outcome.result == Outcome::Result::kRunning) return kNever;
  const auto& findings = object.state.findings();
  auto ended_ms = outcome.time_ms;
  if (outcome.result == Outcome::Result::kUnknown) {
    ended_ms = Doubt{.time_ms = outcome.time_ms}.ended_ms(kind);
    const auto* reading = reading_in(object.state, kHolderSlot);
    if (reading && findings.shown_write() >= object.state.write().intent().number())
      ended_ms = std::min(ended_ms, reading->time_ms());
  }
  auto notes = parse_or_empty(findings.notes());
  if (const auto doubt = Doubt::take_from(notes)) ended_ms = std::max(ended_ms, doubt->ended_ms(kind));
  return ended_ms + stale_read_ms(kind);
}

// The list as it was read, unless to send it back might undo the write of another object. A router has no fingerprint
// by which the API would notice, and the lock is taken only after the read.
std::expected<json::array, Obstacle> list_to_send_back(const Context& context) {
  const auto& reading = *reading_in(context.object.state, kHolderSlot);
  if (!is_success(reading.reply())) {
    // A plan shows the create that waits for its router. It is not sent before the router has been read.
    if (awaited_dependency(context.world, context.object, true)) return json::array();
    const auto router = expand(call_labelled(context.kind, "read").path(), context.identity.parameters);
    return std::unexpected(Obstacle{reason::kDependencyNotReady, router + " does not exist", false});
  }
  if (reading.took_ms() > kSlowestListReadMs)
    return std::unexpected(Obstacle{reason::kUpdating, "Reading the router again, since its answer came late", false});
  for (const auto& key : list_neighbours(context)) {
    const auto other = load_object(context.world, key);
    if (reading.time_ms() - reading.took_ms() >= writes_shown_ms(context.world, *other)) continue;
    return std::unexpected(
        Obstacle{reason::kUpdating, "Waiting until the router shows the last write of " + title_of(key), false});
  }
  const auto router = parse_or_empty(context.world.state.body(reading.reply().body()));
  return array_of(find(router, list_name(context.identity)));
}

// Sends the whole list, with `own` in place of the object's item, or without that item.
Writes write_list(const Context& context, Request request, std::optional<json::object> own) {
  const auto read = list_to_send_back(context);
  if (!read) return std::unexpected(read.error());
  const auto& id = context.identity.parameters.at("id");
  if (own) (*own)["name"] = id;
  json::array items;
  for (const auto& item : *read) {
    if (text_in(&item, "name") != id) {
      items.emplace_back(writable_part(context.kind.api().fields(), object_of(&item)));
    } else if (own) {
      items.emplace_back(*std::exchange(own, std::nullopt));
    }
  }
  if (own) items.emplace_back(std::move(*own));
  request.body.emplace()[list_name(context.identity)] = std::move(items);
  return Intents{intent_of(context, request)};
}

class RouterMembers : public Members {
 public:
  // A deleted object stays for as long as another could put its item back, since only it can tell that one to wait.
  void look(Context& context, const Search& search, Look& look) const override {
    Members::look(context, search, look);
    if (!look.is_absent() || !is_deleting(context.object.state) || !context.object.state.has_write()) return;
    const auto margin_ms = list_neighbours(context).empty() ? 0 : kOldestListMs;
    if (look.sighting.began_ms - margin_ms < writes_shown_ms(context.world, context.object))
      look.wait({reason::kDeleting, "Waiting until every read of the router shows that it is gone", false});
  }

  Writes create(Context& context, const Diff& diff) const override {
    return write_list(context,
                      {.method = patch(context), .purpose = pb::Intent::CREATE, .differences = diff.differences},
                      in_api_form(context, diff.resource));
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    Paths witnesses;
    for (const auto& difference : diff.differences) witnesses.insert(difference.api_field);
    return write_list(context,
                      {.method = patch(context),
                       .differences = diff.differences,
                       .live = &live,
                       .witnesses = {witnesses.begin(), witnesses.end()}},
                      in_api_form(context, diff.resource));
  }

  Writes remove(Context& context, const json::object& /*live*/) const override {
    return write_list(context, {.method = patch(context), .purpose = pb::Intent::DELETE}, std::nullopt);
  }

 private:
  static const pb::Method& patch(const Context& context) { return call_labelled(context.kind, "patch"); }
};

}  // namespace

const Family& peering_family() {
  static const Peerings kFamily;
  return kFamily;
}

const Family& router_member_family() {
  static const RouterMembers kFamily;
  return kFamily;
}

}  // namespace kedge::networking

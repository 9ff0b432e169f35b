#include "daemon/engine/inventory.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/engine/wire.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/iam/grants.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Seen = Sighting::Result;
using Way = Listing::Way;
using Stop = std::optional<Sighting>;

constexpr std::uint32_t kMostRetries = 4;
constexpr std::size_t kMostPages = 10'000;

// Without a value for it, no manifest of the kind is valid.
const Field* unreadable_requirement(const Kind& kind) {
  for (const auto* field : unreadable_fields(kind)) {
    if (field->spec->required() && kind.spec().child(field->name()) == field) return field;
  }
  return nullptr;
}

Stop failing(Look& look, std::string why) {
  look.unknown(std::move(why));
  look.sighting.fault.sort = Fault::Sort::kInvalid;
  return std::move(look.sighting);
}

}  // namespace

Inventory::Inventory(const Catalog& catalog, Scope scope, Budgets& budgets)
    : catalog_(catalog), scope_(std::move(scope)), budgets_(budgets), queue_(budgets), vault_(Vault::ephemeral()) {
  std::set<const Kind*> all;
  for (const auto& name : catalog.names()) {
    const auto* kind = catalog.find(name);
    const bool is_unasked = kind->file().core() || std::ranges::count(catalog.user_kinds(), name, &pb::Kind::kind) > 0;
    if (is_unasked && kind->has_resource() && kind->file().api_of().empty()) all.insert(kind);
  }
  estate.project = scope_.project;
  for (const auto* kind : scope_.kinds) {
    if (kind->is_grant()) estate.grant_kind = kind;
    if (!kind->is_grant()) written_.insert(kind);
  }
  if (scope_.kinds.empty()) estate.grant_kind = catalog.find("IAMPolicyMember");
  const bool is_of_project = written_.empty();
  if (estate.grant_kind) granting_ = is_of_project ? all : written_;
  std::erase_if(granting_, [](const Kind* kind) { return !kind->api().has_iam(); });
  if (scope_.kinds.empty()) written_ = all;
  for (const auto* kinds : {&written_, &granting_}) {
    for (const auto* kind : *kinds) {
      while (kind && !listed_.contains(kind->name()))
        kind = (listed_[kind->name()] = listing_of(catalog, *kind)).parent;
    }
  }
  if (is_of_project) granting_.insert(kind_with_policy(catalog, "Project"));
  learn_project();
}

Inventory::Errand& Inventory::start(const Kind& kind, std::string title, decltype(Errand::run) run) {
  const auto answers = std::make_shared<pb::ObjectState>();
  Errand fresh{std::move(title), answers, {.shared = answers, .kind = &kind}, std::move(run)};
  auto& errand = errands_.emplace(++last_id_, std::move(fresh)).first->second;
  if (project_reading_) *errand.answers->add_readings() = *project_reading_;
  due_.emplace(0, last_id_);
  return errand;
}

// Answers may name the project by its number. What cannot do without that asks again, and fails by itself.
void Inventory::learn_project() {
  const auto* project = kind_with_policy(catalog_, "Project");
  start(*project, "", [this, project](Errand& errand) -> Stop {
    const pb::ObjectState unread;
    ProjectNumbers numbers(state_, unread);
    numbers.same(scope_.project, "0");
    Look look(state_, errand.object, 0);
    const auto body = look.fetch(*numbers.wanted());
    const bool may_pass = look.sighting.result == Seen::kUnknown && !look.sighting.fault.is_lasting(0);
    if (!body && (errand.object.state.readings().empty() || (may_pass && errand.failures < kMostRetries)))
      return std::move(look.sighting);
    if (const auto name = body ? text_at(*body, "name") : ""; name.starts_with("projects/")) {
      estate.project_number = name.substr(name.find('/') + 1);
      project_reading_ = errand.object.state.readings(0);
    }
    for (const auto& [name, listing] : listed_) begin(*catalog_.find(name));
    if (granting_.contains(project)) read_policy(*project, Identity::of(*project, {{"project", scope_.project}}));
    return std::nullopt;
  });
}

void Inventory::begin(const Kind& kind) {
  const auto& listing = listed_.at(kind.name());
  if (listing.way == Way::kByProject) list(kind, listing, {{"project", scope_.project}});
  if (listing.way == Way::kByLocation) list_locations(kind, listing);
  if (listing.way != Way::kNone) return;
  (scope_.kinds.empty() ? notes : failures).insert(kind.name() + ": not exported: its file gives no way to list it");
}

Inventory::Errand& Inventory::read_pages(const Kind& kind, std::string title, const std::string& url,
                                         std::function<std::expected<void, std::string>(const json::object&)> take) {
  return start(kind, std::move(title),
               [this, url, take = std::move(take), next = url,
                tokens = std::set<std::string>()](Errand& errand) mutable -> Stop {
                 for (;;) {
                   Look look(state_, errand.object, 0);
                   const auto body = look.fetch({"page", next});
                   if (look.is_absent()) return failing(look, look.sighting.fault.message);
                   if (!body) return std::move(look.sighting);
                   errand.asks_project = false;
                   errand.failures = 0;
                   if (const auto taken = take(*body); !taken) return failing(look, taken.error());
                   const auto token = text_at(*body, "nextPageToken");
                   if (token.empty()) return std::nullopt;
                   if (!tokens.insert(token).second || tokens.size() > kMostPages)
                     return failing(look, "its pages have no end");
                   next = with_query(url, "pageToken", token);
                 }
               });
}

void Inventory::list_locations(const Kind& kind, const Listing& listing) {
  const auto list_in = [this, &kind, &listing](const std::string& location) {
    list(kind, listing, {{"project", scope_.project}, {"location", location}});
  };
  const auto& calls = kind.api().calls();
  const auto call = std::ranges::find(calls, kListLocations, &pb::Method::label);
  if (call == calls.end() && !scope_.locations.empty()) {
    std::ranges::for_each(scope_.locations, list_in);
  } else if (call == calls.end()) {
    notes.insert(kind.api().host() + " does not list its locations, so only US and EU were searched; see --location");
    std::ranges::for_each(std::array{"US", "EU"}, list_in);
  } else {
    const auto take = [list_in](const json::object& body) -> std::expected<void, std::string> {
      for (const auto& location : array_of(find(body, "locations"))) list_in(text_in(&location, "locationId"));
      return {};
    };
    const auto url = api_url(kind, call->path(), {{"project", scope_.project}});
    read_pages(kind, kind.name() + ": the listing of locations", url, take).asks_project = true;
  }
}

void Inventory::list(const Kind& kind, const Listing& listing, const Parameters& parameters) {
  const auto title = fmt::format("{}: the listing {}", kind.name(), expand(listing.path, parameters));
  const auto take = [this, &kind, parameters, title](const json::object& body) -> std::expected<void, std::string> {
    const auto page = read_page(kind, parameters, body);
    if (!page) return std::unexpected(page.error());
    for (const auto& identity : page->found) take_in(kind, identity);
    for (const auto& name : page->strangers)
      notes.insert(fmt::format("{} {}: not exported: no manifest can name it", kind.name(), name));
    if (!page->unreached.empty()) note_gap(title, page->unreached);
    return {};
  };
  read_pages(kind, title, api_url(kind, listing.path, parameters), take).asks_project = listing.parent == nullptr;
}

void Inventory::take_in(const Kind& kind, const Identity& identity) {
  if (!seen_.insert(kind.name() + " " + claim_on(kind, identity)).second) return;
  const auto holds_children = [&](const auto& entry) {
    return entry.second.parent == &kind && entry.second.way == Way::kWithinParent;
  };
  if (const auto* field = written_.contains(&kind) ? unreadable_requirement(kind) : nullptr) {
    notes.insert(fmt::format("{} {}: not exported: {} is {}", kind.name(), identity.name, field->path,
                             field->is_sensitive() ? "secret" : "never returned"));
  } else if (written_.contains(&kind) || std::ranges::any_of(listed_, holds_children)) {
    read_resource(kind, identity);
  }
  if (granting_.contains(&kind)) read_policy(kind, identity);
  seek_children(kind, identity, nullptr);
}

// With no `resource`, those that have a listing; else those that lie within it.
void Inventory::seek_children(const Kind& kind, const Identity& identity, const json::object* resource) {
  for (const auto& [name, listing] : listed_) {
    if (listing.parent != &kind) continue;
    const auto& child = *catalog_.find(name);
    // The parent's name, under the names that the child has for its parts.
    auto segments = split(child.api().name(), '/');
    segments.resize(split(identity.name, '/').size());
    auto parameters = NameTemplate(fmt::to_string(fmt::join(segments, "/"))).match(identity.name);
    if (!parameters) continue;
    if (!resource && listing.way == Way::kByParent) list(child, listing, *parameters);
    if (!resource || listing.way != Way::kWithinParent) continue;
    for (const auto& entry : object_of(find(*resource, listing.path))) {
      (*parameters)["id"] = entry.key();
      const auto is_set = [&](const pb::ApiField& field) {
        return !object_of(member(&entry.value(), field.name())).empty();
      };
      if (std::ranges::any_of(child.api().fields(), is_set)) take_in(child, Identity::of(child, *parameters));
    }
  }
}

// By the same reads as the daemon's, so that it sees what a plan will see.
void Inventory::read_resource(const Kind& kind, const Identity& identity) {
  start(kind, kind.name() + " " + identity.name, [this, &kind, identity](Errand& errand) -> Stop {
    const World world{state_, catalog_, pb::Settings::default_instance()};
    const Policy policy;
    const Outcome none;
    ProjectNumbers numbers(state_, errand.object.state);
    Context context{world, errand.object, kind, policy, none, 0, numbers, identity};
    auto sighting = sight(*family_of(kind), context, {.places = {identity}});
    if (numbers.wanted()) return look_up(state_, errand.object, *numbers.wanted(), 0);
    if (sighting.result != Seen::kPresent) return sighting;
    // The daemon does without a place where the manifest has nothing. Here no manifest says what is there.
    for (const auto& reading : errand.object.state.readings()) {
      const auto places = unreached_by(parse_or_empty(state_.body(reading.reply().body())));
      if (places.empty()) continue;
      note_gap(errand.title, places);
      return std::nullopt;
    }
    seek_children(kind, identity, &sighting.resource);
    if (written_.contains(&kind)) estate.resources.push_back({&kind, identity, std::move(sighting.resource)});
    return std::nullopt;
  });
}

void Inventory::read_policy(const Kind& kind, const Identity& identity) {
  start(kind, fmt::format("{} {}: its policy", kind.name(), identity.name),
        [this, &kind, identity](Errand& errand) -> Stop {
          const auto& iam = kind.api().iam();
          Look look(state_, errand.object, 0);
          auto policy = look.fetch({.slot = "policy",
                                    .url = api_url(kind, iam.get().path(), identity.parameters),
                                    .method = iam.get().verb(),
                                    .body = iam.get_body()});
          if (!policy) return std::move(look.sighting);
          estate.policies.push_back({&kind, identity, std::move(*policy)});
          return std::nullopt;
        });
}

void Inventory::advance(std::uint64_t id, std::int64_t now_ms) {
  auto& errand = errands_.at(id);
  const auto stop = errand.run(errand);
  if (stop && stop->result == Seen::kUnread) {
    errand.read = stop->next;
    const auto& api = errand.object.kind->api();
    const auto host = split(errand.read.url, '/').at(2);
    errand.lane = budgets_.lane(host, api, scope_.project, Budgets::Use::kRead);
    if (queue_.request(std::to_string(id), errand.lane, Urgency::kAsked, now_ms)) leaving_.push_back(id);
    return;
  }
  if (stop && stop->result == Seen::kUnknown && !stop->obstacle && !stop->fault.is_lasting(errand.failures) &&
      errand.failures < kMostRetries) {
    due_.emplace(now_ms + stop->fault.backoff_ms(errand.failures++, errand.title), id);
    errand.answers->mutable_readings()->RemoveLast();
    return;
  }
  if (stop) give_up(errand, *stop);
  errands_.erase(id);
}

void Inventory::give_up(const Errand& errand, const Sighting& sighting) {
  if (sighting.result == Seen::kAbsent) {
    notes.insert(errand.title + ": it was listed, but is gone");
  } else if (errand.asks_project && says_api_is_off(errand)) {
    // Resources can exist with their API off, as Cloud SQL's do. Whoever names a kind expects to have some.
    const bool is_named = !std::ranges::all_of(scope_.kinds, &Kind::is_grant);
    (is_named ? failures : notes)
        .insert(fmt::format("{} is not enabled in {}, so any resources that it has there are left out",
                            errand.object.kind->api().host(), scope_.project));
  } else {
    failures.insert(fmt::format("{} could not be read: {}", errand.title, sighting.fault.message));
  }
}

void Inventory::note_gap(const std::string& title, const std::vector<std::string>& places) {
  failures.insert(fmt::format("{} is partial: it could not reach {}", title, fmt::join(places, ", ")));
}

// The same refusal comes where the API is off in the project that pays for the call, which says nothing of ours.
bool Inventory::says_api_is_off(const Errand& errand) const {
  const auto& http = errand.object.state.readings().rbegin()->reply();
  const auto body = parse_or_empty(state_.body(http.body()));
  const auto is_ours = [&](const std::string& project) {
    return project == scope_.project || (!project.empty() && project == estate.project_number);
  };
  for (const auto& detail : array_of(find(body, "error.details"))) {
    if (text_in(&detail, "reason") != "SERVICE_DISABLED") continue;
    const auto consumer = text_at(object_of(&detail), "metadata.consumer");
    return is_ours(consumer.substr(consumer.find('/') + 1));
  }
  const auto message = text_at(body, "error.message");
  return http.status() == 403 && std::ranges::any_of(std::array{scope_.project, estate.project_number}, [&](auto name) {
           return message.contains(fmt::format("has not been used in project {} before", name));
         });
}

void Inventory::answer(std::uint64_t call_id, CallResult result, std::int64_t now_ms) {
  auto& errand = errands_.at(call_id);
  queue_.finish(errand.lane);
  auto& readings = *errand.answers->mutable_readings();
  if (const auto old = std::ranges::find(readings, errand.read.slot, &pb::Reading::slot); old != readings.end())
    readings.erase(old);
  auto& reading = *readings.Add();
  reading.set_slot(errand.read.slot);
  reading.set_seq(++last_seq_);
  *reading.mutable_reply() = to_reply(state_, vault_, *errand.object.kind, {}, std::move(result), now_ms);
  reading.mutable_reply()->set_url(errand.read.url);
  advance(call_id, now_ms);
}

Output Inventory::poll(std::int64_t now_ms) {
  while (!due_.empty() && due_.begin()->first <= now_ms) advance(due_.extract(due_.begin()).value().second, now_ms);
  while (const auto turn = queue_.next(now_ms)) leaving_.push_back(std::stoull(turn->key));
  Output output{.wake_ms = std::min(queue_.wake_ms(now_ms), due_.empty() ? kNever : due_.begin()->first)};
  for (const auto id : std::exchange(leaving_, {})) {
    output.calls.push_back({id, scope_.space, to_request(state_, vault_, errands_.at(id).read)});
  }
  return output;
}

}  // namespace kedge

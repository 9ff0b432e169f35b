#include "reconcilers/core/locate.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Seen = Sighting::Result;

constexpr std::size_t kMostPages = 200;

// The versions of Resource Manager have it in different fields.
std::string number_in(const json::object& project) {
  const auto name = text_at(project, "name");
  return name.starts_with("projects/") ? name.substr(name.find('/') + 1) : text_at(project, "projectNumber");
}

void get(Look& look, const Kind& kind, const Identity& place) {
  Read read{"get", api_url(kind, look.object(), kind.api().get().path(), place.parameters)};
  if (const auto& list = kind.api().list(); list.whole()) {
    auto url = api_url(kind, look.object(), list.path(), place.parameters);
    if (!list.largest_page().empty()) url += (url.contains('?') ? '&' : '?') + list.largest_page();
    read.listed = {std::move(url), last_segment(place.name)};
  }
  auto resource = look.fetch(std::move(read));
  if (!resource) return;
  if (find_api_field(kind.api().fields(), "name") && text_at(*resource, "name").empty()) {
    look.unknown("the answer holds no resource");
  } else {
    look.found(place, std::move(*resource));
  }
}

class Listings {
 public:
  Listings(Look& look, const Kind& kind, const Search& search, ProjectNumbers& numbers)
      : look_(look), kind_(kind), search_(search), numbers_(numbers) {}

  // Leaves the sighting absent if the whole listing lacks the resource.
  void search(const std::string& path, const Identity& place, bool is_wide) {
    const auto url = api_url(kind_, look_.object(), path, place.parameters);
    if (!searched_.insert(url).second) return;
    const auto body = look_.fetch_all(fmt::format("list {}", searched_.size()), url);
    if (!body) return;
    for (const auto& item : array_of(find(*body, kind_.api().list().items()))) {
      if (match(object_of(&item), path, place, is_wide)) return;
    }
    look_.absent();
    if (!array_of(find(*body, "unreachable")).empty() || !array_of(find(*body, "failedLocations")).empty()) {
      look_.unknown("the listing is incomplete");
    }
  }

 private:
  bool match(const json::object& item, const std::string& path, const Identity& place, bool is_wide) {
    const auto name = text_at(item, "name");
    if (!is_wide && last_segment(name) == place.parameters.at("id")) {
      look_.found(place, item);
      return true;
    }
    auto identity = Identity::parse(kind_, name);
    if (!identity || search_.unique.empty() || !has_unique_values(kind_, item, search_, numbers_)) return false;
    if (search_.keeps_id && identity->parameters.at("id") != place.parameters.at("id")) return false;
    // Our own spelling of the project and the location stays.
    auto parameters = is_wide ? identity->parameters : place.parameters;
    for (const auto& hole : parameters_in(path)) parameters[hole] = place.parameters.at(hole);
    parameters["id"] = identity->parameters.at("id");
    look_.found(Identity::of(kind_, std::move(parameters)), item);
    return true;
  }

  Look& look_;
  const Kind& kind_;
  const Search& search_;
  ProjectNumbers& numbers_;
  std::set<std::string> searched_;
};

}  // namespace

bool ProjectNumbers::same(const std::string& a, const std::string& b) {
  if (a == b) return true;
  const bool a_is_number = parse_integer(a).has_value();
  if (a_is_number == parse_integer(b).has_value()) return false;
  const auto& id = a_is_number ? b : a;
  Read read{"project " + id, "https://cloudresourcemanager.googleapis.com/v3/projects/" + escape_for_url(id)};
  // A project keeps its number, so an answer of any age will do.
  if (const auto* reading = reading_in(object_, read.slot); reading && is_success(reading->reply())) {
    const auto number = number_in(parse_or_empty(state_.body(reading->reply().body())));
    if (!number.empty()) return number == (a_is_number ? a : b);
  }
  if (!wanted_) wanted_ = std::move(read);
  return true;
}

bool ProjectNumbers::same_name(std::string_view a, std::string_view b) {
  auto ours = split(relative_name(a), '/');
  auto theirs = split(relative_name(b), '/');
  if (ours.size() < 2 || theirs.size() < 2 || ours[0] != "projects") return ours == theirs;
  const auto our_project = std::exchange(ours[1], "");
  const auto their_project = std::exchange(theirs[1], "");
  return ours == theirs && same(our_project, their_project);
}

Look::Look(const State& state, const Object& object, std::uint64_t after_seq) : state_(state), object_(object) {
  sighting.seq = after_seq;
}

std::optional<json::object> Look::fetch(Read read) {
  const bool is_first = sighting.first.url.empty();
  if (is_first) sighting.first = read;
  const auto* reading = reading_in(object_.state, read.slot);
  if (!reading || reading->seq() <= sighting.seq || reading->reply().url() != read.url) {
    sighting.result = Seen::kUnread;
    sighting.next = std::move(read);
    return std::nullopt;
  }
  const auto sent_ms = reading->time_ms() - reading->took_ms();
  if (is_first) sighting.began_ms = sighting.ended_ms = sent_ms;
  sighting.longest_gap_ms = std::max(sighting.longest_gap_ms, sent_ms - sighting.ended_ms);
  sighting.ended_ms = reading->time_ms();
  sighting.seq = reading->seq();
  ++sighting.reads;
  sighting.failures = reading->failures();
  if (is_success(reading->reply())) {
    auto body = parse_object(state_.body(reading->reply().body()));
    // A job that has failed has an `error` of its own, but an error has no name.
    if (body && (!body->contains("error") || body->contains("name"))) return body;
    return unknown("the answer is not in the API's form");
  }
  sighting.fault = fault_of(state_, reading->reply());
  sighting.result = sighting.fault.sort == Fault::Sort::kNotFound ? Seen::kAbsent : Seen::kUnknown;
  return std::nullopt;
}

std::optional<json::object> Look::fetch_all(const std::string& slot, const std::string& url) {
  json::object joined;
  std::string token;
  for (std::size_t page = 0; page < kMostPages; ++page) {
    auto body = fetch({fmt::format("{}.{}", slot, page), page == 0 ? url : with_query(url, "pageToken", token)});
    // "Not found" on the first page is about the parent, and so about all within it.
    if (!body && page > 0 && is_absent()) break;
    if (!body) return std::nullopt;
    token = text_at(*body, "nextPageToken");
    for (auto& pair : *body) {
      if (!pair.value().is_array()) continue;
      auto& list = joined.emplace(pair.key(), json::array()).first->value().get_array();
      for (auto& item : pair.value().get_array()) list.push_back(std::move(item));
    }
    if (token.empty()) return joined;
  }
  return unknown("the listing is incomplete");
}

// An answer that passes for a success has no count of failures to slow its retries.
std::nullopt_t Look::unknown(std::string why) {
  sighting.result = Seen::kUnknown;
  sighting.fault = {.message = std::move(why), .retry_after_ms = 5'000};
  return std::nullopt;
}

void Look::wait(Obstacle obstacle) {
  unknown(obstacle.message);
  sighting.obstacle = std::move(obstacle);
}

void Look::found(Identity identity, json::object resource) {
  sighting.result = Seen::kPresent;
  sighting.identity = std::move(identity);
  sighting.resource = std::move(resource);
}

bool has_unique_values(const Kind& kind, const json::object& item, const Search& search, ProjectNumbers& numbers) {
  const auto values = unique_values(kind, item);
  return std::ranges::all_of(search.unique, [&](const auto& wanted) {
    const auto& value = values.at(wanted.key());
    return value == wanted.value() ||
           (value.is_string() && numbers.same_name(text_of(&value), text_of(&wanted.value())));
  });
}

bool is_tombstone(const Kind& kind, const json::object& resource) {
  const auto& tombstone = kind.api().tombstone();
  const auto* mark = tombstone.api().empty() ? nullptr : find(resource, tombstone.api());
  return mark && *mark == *parse_json(tombstone.value());
}

void locate(Look& look, const Kind& kind, const Search& search, ProjectNumbers& numbers) {
  if (kind.api().has_get() && !kind.api().has_move()) return get(look, kind, search.places.front());
  Listings listings(look, kind, search, numbers);
  const auto& list = kind.api().list();
  for (const auto& place : search.places) {
    listings.search(list.path(), place, false);
    if (!look.is_absent()) return;
  }
  if (!list.wide_path().empty() && !search.unique.empty())
    listings.search(list.wide_path(), search.places.front(), true);
}

Sighting look_up(const State& state, const Object& object, const Read& lookup, std::uint64_t after_seq) {
  Look look(state, object, after_seq);
  if (look.fetch(lookup)) look.unknown("the answer holds no project");
  auto& sighting = look.sighting;
  if (sighting.result == Seen::kUnread) return std::move(sighting);
  sighting.result = Seen::kUnknown;
  sighting.fault.message = fmt::format("cannot learn the number of the {}: {}", lookup.slot, sighting.fault.message);
  return std::move(sighting);
}

}  // namespace kedge

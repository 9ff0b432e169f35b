// Service Networking knows a network only by the number of its project.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/networking/families.h"
#include "reconcilers/schema/text.h"

namespace kedge::networking {
namespace {

constexpr std::string_view kProjectSlot = "project";

std::string number_in_project(const json::object& project) {
  const auto name = text_at(project, "name");
  const auto number = name.substr(name.find('/') + 1);
  return name.starts_with("projects/") && parse_integer(number) ? number : "";
}

// Returns whether the number is known now. It is read with each look, since a project that is not there yet has none.
bool read_project_number(const Identity& place, Look& look) {
  if (parse_integer(place.project())) return true;
  const auto project =
      look.fetch({std::string(kProjectSlot),
                  "https://cloudresourcemanager.googleapis.com/v3/projects/" + escape_for_url(place.project())});
  if (project && !number_in_project(*project).empty()) return true;
  if (project || look.is_absent()) look.unknown("cannot learn the number of the project " + place.project());
  return false;
}

// With the id, if a plan foresees a create in a project that is yet to be made.
Identity with_project_number(const Context& context, const Identity& identity) {
  const auto* reading = reading_in(context.object.state, kProjectSlot);
  const auto project = reading ? parse_object(context.world.state.body(reading->reply().body())) : std::nullopt;
  auto parameters = identity.parameters;
  if (const auto number = project ? number_in_project(*project) : "";
      !number.empty() && !parse_integer(identity.project()))
    parameters["project"] = number;
  return Identity::of(context.kind, std::move(parameters));
}

Context numbered_context(const Context& context) {
  auto numbered = context;
  numbered.identity = with_project_number(context, context.identity);
  return numbered;
}

class NumberedFamily : public Family {
 public:
  Writes create(Context& context, const Diff& diff) const override {
    auto numbered = numbered_context(context);
    return Family::create(numbered, diff);
  }

  Writes remove(Context& context, const json::object& live) const override {
    auto numbered = numbered_context(context);
    numbered.identity.parameters["value"] = text_at(live, "peering");
    return Family::remove(numbered, live);
  }
};

class PeeredDomains : public NumberedFamily {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    const auto& place = search.places.front();
    if (!read_project_number(place, look)) return;
    Family::look(context, {.places = {with_project_number(context, place)}}, look);
    if (look.is_present()) look.sighting.identity = place;
  }

  void status(const Context& context, const json::object& /*live*/, json::object& fields) const override {
    fields["externalRef"] = with_project_number(context, context.identity).name;
  }
};

bool drops_ranges(const json::object& live, const Diff& diff) {
  const auto& kept = array_of(find(diff.resource, "reservedPeeringRanges"));
  return std::ranges::any_of(array_of(find(live, "reservedPeeringRanges")),
                             [&](const json::value& range) { return std::ranges::count(kept, range) == 0; });
}

class Connections : public NumberedFamily {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    const auto& place = search.places.front();
    if (!read_project_number(place, look)) return;
    auto parameters = with_project_number(context, place).parameters;
    const auto& service = parameters["service"] = place.parameters.at("id");
    const auto answer =
        look.fetch({"list", api_url(context.kind, call_labelled(context.kind, "read").path(), parameters)});
    if (!answer) return;
    const auto& connections = array_of(find(*answer, "connections"));
    if (connections.empty()) return look.absent();
    // Older networks have further peerings for one service, such as that of Cloud SQL for MySQL.
    const auto* usual = std::ranges::find(connections, boost::replace_all_copy(service, ".", "-"),
                                          [](const json::value& one) { return text_in(&one, "peering"); });
    look.found(place, object_of(usual == connections.end() ? connections.begin() : usual));
  }

  // The producer may have instances in a range, whose addresses are then free to be given out again.
  void judge(const Context& /*context*/, const json::object* live, Diff& diff) const override {
    if (!live || !drops_ranges(*live, diff)) return;
    for (auto& difference : diff.differences) {
      difference.change.set_harm(pb::Risk::DOWNTIME);
      difference.needs_consent = true;
    }
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    Request request{.method = call_labelled(context.kind, "patch"),
                    .parameters = {{"service", context.identity.parameters.at("id")}},
                    .mask = {"reservedPeeringRanges"},
                    .differences = diff.differences,
                    .live = &live,
                    .witnesses = {"reservedPeeringRanges"}};
    request.body.emplace()["reservedPeeringRanges"] = array_of(find(diff.resource, "reservedPeeringRanges"));
    if (drops_ranges(live, diff)) request.query["force"] = "true";
    return Intents{intent_of(numbered_context(context), request)};
  }
};

}  // namespace

const Family& connection_family() {
  static const Connections kFamily;
  return kFamily;
}

const Family& peered_domain_family() {
  static const PeeredDomains kFamily;
  return kFamily;
}

}  // namespace kedge::networking

#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "reconcilers/core/object.h"
#include "store/journal.h"

namespace kedge {

// Visits the stored events of one key, oldest first.
using EventsOf = std::function<void(std::string_view key, const Journal::VisitEvent& visit)>;

// An object's timeline, as docs/commands.md describes it; nothing if the journal has never heard of the object.
// Of the world, only the checkpoint, the bodies and the kinds are used.
std::optional<json::object> history_of(const World& world, const Key& key, const EventsOf& events_of);

// Of a policy's write, which serves the grants of one namespace.
bool is_for_namespace(const pb::Intent& intent, std::string_view space);

// What one event says by itself, as entries of such a timeline. `before` is what its object was last found to be, and
// `asker` is who made the apply or the delete that a write serves.
json::array entries_of(const World& world, const pb::Event& event, const pb::Findings& before, std::string asker);

}  // namespace kedge

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/core/state.h"

// `kedge pause`. A pause is in force from its event until the event that ends it: no decision looks at its times.
namespace kedge {

class Pass;

// Widest first.
std::vector<pb::Pause> pauses_in(const State& state);
void put_pauses(State& state, std::vector<pb::Pause> pauses);

// A policy has no pause of its own. It is written for those of its grants that have none.
bool applies_to(const pb::Pause& pause, std::string_view key);
bool have_same_scope(const pb::Pause& a, const pb::Pause& b);
inline bool is_of_everything(const pb::Pause& pause) { return pause.object().empty() && pause.namespace_().empty(); }

// Of the pauses that hold the object, the one that ends last.
std::optional<pb::Pause> pause_on(const State& state, std::string_view key);

// The object that the pause names, or those that there are in its scope.
std::vector<pb::ObjectState> objects_under(const State& state, const pb::Pause& pause);

// "everything", "the namespace shop" or "PubSubTopic orders"
std::string scope_text(const pb::Pause& pause);
// `ann paused the namespace shop until 2030-01-31T14:00:00Z: "moving the database"`
std::string pause_text(const pb::Pause& pause);
// For the Pause of an `unpaused` event.
std::string unpause_text(const pb::Pause& end);

// Ends the decision if the object is paused. A write that was sent before is still followed to its end.
bool holds_still(Pass& pass);

}  // namespace kedge

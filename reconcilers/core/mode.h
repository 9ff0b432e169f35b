#pragma once

#include <cstdint>
#include <string_view>

#include "reconcilers/core/decide.h"
#include "reconcilers/core/reasons.h"

// `serve --mode`, which no object's own kedge/mode goes beyond.
namespace kedge {

// For pb::Settings.mode in a rehearsal, and never in the journal: each object that is not paused is enforced.
inline constexpr std::string_view kAsIfEnforced = "as if enforced";

Mode mode_named(std::string_view word);

// The mode of an object that asks for `own`.
Mode mode_under(const pb::Settings& settings, Mode own);

inline bool only_observes(const pb::Settings& settings) { return settings.mode() == "observe"; }

// What its annotations and its Namespace's ask for, whatever the daemon's mode.
Mode own_mode(const World& world, const Object& object);

// For a deletion that was asked for while the daemon still wrote. One that is asked for now abandons the resource.
Obstacle deletion_held_by_mode();

// Every write is the first step of a decision, so this is the last guard of a daemon that only observes.
void withhold_write(Decision& decision, const Object& object, std::int64_t now_ms);

}  // namespace kedge

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "reconcilers/core/reasons.h"
#include "reconcilers/core/state.h"

// What follows from a journal's having come from a backup. The cloud and its clients may have seen a later one.
namespace kedge {

// In place of the reference to a password that kedge made up, once that is lost.
inline constexpr std::string_view kLostSecret = "vault:lost";

// A part of `fold`. It pauses everything, and lets no earlier read count.
void fold_restored(State& state, const pb::Event& event);

// Whether the pause that a restore began is in force.
bool awaits_resume_after_restore(const State& state);

// Neither of these repeats one that was given out after the backup, nor after another restore of it.
std::uint64_t resource_version_at(const State& state, const pb::Head& head);
std::string request_id_seed(const State& state, const pb::ObjectState& object);

// Whether its manifest refers to values that `restore --without-secrets` left behind.
bool has_lost_secrets(const State& state, const pb::ObjectState& object);
Obstacle lost_secret(std::string_view what, std::string_view holder_key, std::string path);

}  // namespace kedge

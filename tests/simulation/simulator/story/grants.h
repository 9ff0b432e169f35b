#pragma once

#include "tests/simulation/simulator/story/author.h"

// The IAM kinds, whose files say nothing of what they do. Such a thing's name is that of the resource that it grants
// on.
namespace kedge::simulator {

json::object draw_grant(Cast& cast, Author& author, StoryDice& dice, Thing& thing);
bool edit_grant(StoryDice& dice, const Thing& thing, json::object& manifest);

// Takes the present manifests and fates of the granting things into the records of their policies.
void record_grants(Cast& cast);

// Someone else adds a grant to a policy that kedge writes, or takes one of kedge's away.
bool write_policy_by_hand(Cast& cast, StoryDice& dice, bool adds);

// Judges a new state of the policy of that resource. It is null if the resource has gone.
void watch_policy(Cast& cast, const std::string& name, const json::object* policy, bool by_hand);

// What the policy has too much or too little of, as far as this thing goes; or "".
std::string grant_shortfall(const Cast& cast, const Thing& thing);

}  // namespace kedge::simulator

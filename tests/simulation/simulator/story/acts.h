#pragma once

#include <span>

#include "tests/simulation/simulator/story/cast.h"
#include "tests/simulation/simulator/story/dice.h"

namespace kedge::simulator {

struct Act {
  std::string_view name;
  std::size_t weight;
  // Returns whether it found something to do.
  bool (*play)(Cast&, StoryDice&);
};

// What people do through kedge. The first of them applies new objects.
std::span<const Act> acts_through_kedge();
// What they do to the cloud behind its back.
std::span<const Act> acts_by_hand();

// Lets time pass: mostly so little that earlier work is still under way.
void leave_gap(Cast& cast, StoryDice& dice);

// One of the things that pass the test, and more often one of a hard kind. Null if there is none.
template <typename Test>
Thing* pick_thing(Cast& cast, StoryDice& dice, Test test) {
  std::vector<Thing*> fitting;
  for (auto& thing : cast.things) {
    if (test(thing)) fitting.insert(fitting.end(), thing.variant->weight, &thing);
  }
  return fitting.empty() ? nullptr : dice.pick(fitting);
}

}  // namespace kedge::simulator

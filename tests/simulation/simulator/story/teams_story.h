#pragma once

#include "tests/simulation/simulator/stage.h"

namespace kedge::simulator {

// People join and leave the teams of one PostgreSQL server, whose roles others change by hand.
std::unique_ptr<Story> make_teams_story(std::uint64_t seed, Stage& stage);

std::vector<std::pair<std::string, std::string>> teams_story_counts();

}  // namespace kedge::simulator

#include <gmock/gmock.h>

#include "tests/simulation/simulator/trial.h"

namespace kedge::simulator {
namespace {

// The story has no hint for it.
constexpr const char* kShelfKind = R"(
  kind: "Shelf" group: "example.test" plural: "shelves" versions: "v1" nature: HOLDS_DATA delete_loses: "its books"
  api {
    host: "library.googleapis.com" base_path: "/v1/" name: "projects/{project}/rooms/{room}/shelves/{id}"
    id_pattern: "N[0-9]+" id_rule: "N and a number" operations: LONGRUNNING
    get { verb: "GET" path: "{name}" }
    create { verb: "POST" path: "{collection}?shelfId={id}" }
    update { verb: "PATCH" path: "{name}" mask: IN_QUERY }
    delete { verb: "DELETE" path: "{name}" }
    fields { name: "name" output_only: true }
    fields { name: "labels" shape: MAP }
    fields { name: "wood" required: true immutable: true values: ["WOOD_UNSPECIFIED", "OAK", "PINE"] }
    fields { name: "topic" required: true }
    fields { name: "loanPeriod" type: DURATION }
    fields { name: "code" sensitive: true write_only: true }
    fields { name: "boards" type: OBJECT shape: SET key: "id" fields { name: "id" } fields { name: "width" type: INT64 } }
  }
  labels: "labels"
  spec { name: "room" parameter: "room" required: true }
  spec { name: "material" api: "wood" }
  spec { name: "topicRef" api: "topic" reference { kind: "PubSubTopic" format: "projects/{project}/topics/{topic}" } }
  spec { name: "loanPeriod" }
  spec { name: "code" }
  spec { name: "boards" fields { name: "id" required: true } fields { name: "width" } }
)";

TEST(Story, DrawsAKindThatItHasNeverSeen) {
  int stories = 0;
  for (std::uint64_t seed = 1; seed <= 100 && stories < 2; ++seed) {
    // The opening acts are enough to tell.
    Trial trial{.seed = seed, .acts = {{0, 1, 2, 3, 4, 5, 6}}, .kind_files = {kShelfKind}, .kinds = {"Shelf"}};
    auto opening = simulate(trial);
    ASSERT_EQ(opening.invariant, "") << "seed " << seed << ": " << opening.what;
    if (!opening.tally["kind"].contains("Shelf")) continue;
    ++stories;
    trial.acts.reset();
    trial.keeps_transcript = true;
    const auto report = simulate(trial);
    EXPECT_EQ(report.invariant, "") << "seed " << seed << ": " << report.what;
    EXPECT_THAT(report.transcript, testing::Contains(testing::ContainsRegex("shelves\\?shelfId=N[0-9]+ .*(OAK|PINE)")));
  }
  EXPECT_EQ(stories, 2);
}

}  // namespace
}  // namespace kedge::simulator

#include <gtest/gtest.h>

#include "reconcilers/schema/text.h"
#include "tests/simulation/rig.h"

namespace kedge {
namespace {

constexpr std::int64_t kLongEnoughMs = 120'000;

constexpr const char* kFirst = R"(
== PubSubTopic orders
== PubSubSubscription billing
spec: {topicRef: {name: orders}, ackDeadlineSeconds: 20}
== BigQueryReservationCapacityCommitment year
spec: {location: US, slotCount: 100, plan: FLEX}
== BigQueryReservationReservation day
spec: {location: US}
== BigQueryReservationReservation night
spec: {location: US}
== BigQueryReservationAssignment queries
spec: {reservationRef: {name: day}, assignee: {projectRef: {external: team}}, jobType: QUERY}
)";

constexpr const char* kSecond = R"(
== PubSubSubscription billing
spec: {topicRef: {name: orders}}
== BigQueryReservationAssignment queries
spec: {reservationRef: {name: night}, assignee: {projectRef: {external: team}}, jobType: QUERY}
)";

json::object control(Rig& rig, const std::string& route) {
  return parse_object(rig.cloud.handle({.method = "GET", .url = "https://sandbox/sandbox/" + route}).response->body)
      .value();
}

// The calls that changed something in one life, if kedge dies at that one of its syncs and calls. `moments` counts
// those.
std::multiset<std::string> live(int crash_at, int& moments) {
  Rig rig;
  moments = 0;
  rig.crash_if = [&](const Rig::Exchange*) { return ++moments == crash_at; };
  Submission deletion;
  for (const auto* text : {kFirst, kSecond}) {
    EXPECT_FALSE(rig.submit({.manifests = short_manifests(text, rig.catalog()).value()}).is_refused());
    rig.run(kLongEnoughMs);
    deletion.deletions.clear();
    rig.disk().objects("", [&](const pb::ObjectState& object) {
      EXPECT_TRUE(object.findings().status().ready()) << object.key() << ": " << object.findings().status().message();
      deletion.deletions.push_back(Key::parse(object.key()));
    });
  }
  rig.submit(deletion);
  rig.run(kLongEnoughMs);
  rig.disk().objects("", [](const pb::ObjectState& object) { ADD_FAILURE() << object.key() << " is left"; });
  EXPECT_EQ(to_text(control(rig, "resources")), R"({"resources":{}})");
  EXPECT_EQ(rig.verify(), "");

  std::multiset<std::string> writes;
  const auto log = control(rig, "log");
  for (const auto& call : array_of(find(log, "calls"))) {
    if (text_of(member(&call, "method")) != "GET")
      writes.insert(text_of(member(&call, "method")) + " " + text_of(member(&call, "path")));
  }
  return writes;
}

TEST(Crashes, AtAnyMomentLeadToTheSameWritesAsNone) {
  int total = 0;
  const auto undisturbed = live(0, total);
  ASSERT_EQ(undisturbed.size(), 14);
  for (int crash_at = 1, moments = 0; crash_at <= total && !HasFailure(); ++crash_at) {
    SCOPED_TRACE(crash_at);
    EXPECT_EQ(live(crash_at, moments), undisturbed);
  }
}

}  // namespace
}  // namespace kedge

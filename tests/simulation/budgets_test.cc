#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>
#include <limits>

#include "tests/simulation/rig.h"

namespace kedge {
namespace {

constexpr std::int64_t kMinuteMs = 60'000;

class Budgeted : public testing::Test {
 protected:
  void limit(std::uint32_t calls, std::uint32_t reads = 0, std::uint32_t writes = 0) {
    rig.budget_options.enabled = true;
    auto& quota = rig.budget_options.quotas["pubsub.googleapis.com"];
    quota.set_calls_per_minute(calls);
    quota.set_reads_per_minute(reads);
    quota.set_writes_per_minute(writes);
    ASSERT_TRUE(rig.restart());
  }

  void never_list() {
    rig.budget_options.least_listed = std::numeric_limits<std::size_t>::max();
    ASSERT_TRUE(rig.restart());
  }

  void apply_topics(const std::string& prefix, int count, const std::string& project = "demo") {
    std::string text;
    for (int i = 0; i < count; ++i) {
      text += fmt::format("== PubSubTopic {}-{}\nmetadata: {{annotations: {{cnrm.cloud.google.com/project-id: {}}}}}\n",
                          prefix, i, project);
    }
    ASSERT_FALSE(rig.submit({.manifests = short_manifests(text, rig.catalog()).value()}).is_refused());
  }

  int count_ready() {
    int ready = 0;
    rig.disk().objects("", [&](const pb::ObjectState& object) { ready += object.findings().status().ready() ? 1 : 0; });
    return ready;
  }

  // Of the calls whose method and URL hold that text.
  std::ptrdiff_t count_calls(std::string_view part, std::int64_t from_ms, std::int64_t to_ms = kNever) {
    return std::ranges::count_if(rig.exchanges, [&](const Rig::Exchange& call) {
      return call.time_ms >= from_ms && call.time_ms < to_ms &&
             (call.request.method + " " + call.request.url).contains(part);
    });
  }

  std::ptrdiff_t busiest_minute(std::string_view part) {
    std::ptrdiff_t most = 0;
    for (const auto& call : rig.exchanges)
      most = std::max(most, count_calls(part, call.time_ms, call.time_ms + kMinuteMs));
    return most;
  }

  Rig rig;
};

TEST_F(Budgeted, NoMinuteHoldsMoreThanTheQuotaOfEachProject) {
  limit(60);
  apply_topics("here", 40);
  apply_topics("there", 40, "other");
  rig.run(3 * kMinuteMs);
  EXPECT_EQ(count_ready(), 80);
  for (const auto* project : {"projects/demo/", "projects/other/"}) {
    EXPECT_LE(busiest_minute(project), 60);
    EXPECT_GE(busiest_minute(project), 54);
  }
}

TEST_F(Budgeted, RestartsEarnNoCalls) {
  limit(60);
  apply_topics("any", 40);
  for (int restarts = 0; restarts < 20; ++restarts) {
    rig.run(3'000);
    ASSERT_TRUE(rig.restart());
  }
  rig.run(3 * kMinuteMs);
  EXPECT_EQ(count_ready(), 40);
  EXPECT_LE(busiest_minute("projects/demo/"), 60);
}

TEST(Budgets, EarnNothingInPlaceOfACallThatHasYetToLeave) {
  Budgets budgets({});
  const Lane lane{"writes", 10};
  ASSERT_EQ(budgets.ready_ms(lane, 0), 0);
  budgets.spend(lane);
  budgets.hold(lane, 0);
  EXPECT_GT(budgets.ready_ms(lane, kMinuteMs), kMinuteMs);
  budgets.release(lane, 2 * kMinuteMs);
  EXPECT_EQ(budgets.ready_ms(lane, 2 * kMinuteMs), 2 * kMinuteMs + 6'667);
}

TEST_F(Budgeted, WritesThatWaitLongerThanAReadStaysFreshStillGetThrough) {
  limit(0, 6000, 10);
  apply_topics("slow", 30);
  rig.run(4 * kMinuteMs);
  EXPECT_EQ(count_ready(), 30);
  EXPECT_LE(busiest_minute("PUT "), 10);
  for (const auto& call : rig.exchanges) {
    if (!call.is_write) continue;
    EXPECT_GE(count_calls("GET " + call.request.url, call.time_ms - 16'000, call.time_ms), 1) << call.request.url;
  }
}

TEST_F(Budgeted, PeopleGoAheadOfResyncsWhichNeverStarve) {
  never_list();
  apply_topics("old", 100);
  rig.run(kMinuteMs);
  rig.settings.set_resync_ms(1000);
  limit(60);
  rig.run(10'000);

  const auto asked_ms = rig.now_ms();
  apply_topics("new", 40);
  rig.run(5'000);
  EXPECT_GE(count_calls("PUT ", asked_ms), 1);
  rig.run(kMinuteMs);
  EXPECT_GT(count_calls("/new-", asked_ms), 4 * count_calls("/old-", asked_ms));
  EXPECT_GE(count_calls("/old-", asked_ms), 2);
}

TEST_F(Budgeted, ResyncsAreSpreadOverTheInterval) {
  never_list();
  apply_topics("any", 100);
  rig.run(1000);
  const auto settled_ms = rig.now_ms();
  rig.run(15 * kMinuteMs);
  EXPECT_EQ(count_calls("GET ", settled_ms, settled_ms + 4 * kMinuteMs), 0);
  EXPECT_GE(count_calls("GET ", settled_ms), 100);
  for (int minute = 5; minute < 15; ++minute) {
    EXPECT_LT(count_calls("GET ", settled_ms + minute * kMinuteMs, settled_ms + (minute + 1) * kMinuteMs), 30);
  }
}

TEST_F(Budgeted, TheDefaultsKeepTenThousandResourcesWithinGooglesQuotaAndPeopleFirst) {
  constexpr std::size_t kPubSubCallsPerMinute = 6'000;
  std::deque<std::int64_t> last_minute;
  int refused = 0;
  rig.intercept = [&](const HttpRequest&) -> std::optional<HttpResponse> {
    while (!last_minute.empty() && last_minute.front() <= rig.now_ms() - kMinuteMs) last_minute.pop_front();
    last_minute.push_back(rig.now_ms());
    if (last_minute.size() <= kPubSubCallsPerMinute) return std::nullopt;
    ++refused;
    return HttpResponse{.status = 429, .body = R"({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED"}})"};
  };
  rig.budget_options.enabled = true;
  // So that the resyncs want all of the quota.
  never_list();
  rig.settings.set_resync_ms(kMinuteMs);
  ASSERT_TRUE(rig.restart());
  apply_topics("old", 10'000);
  rig.run(8 * kMinuteMs);
  ASSERT_EQ(count_ready(), 10'000);
  ASSERT_GT(rig.engine().queue().depth(Urgency::kRoutine), 1'000);

  apply_topics("new", 1);
  rig.run(200);
  EXPECT_EQ(count_ready(), 10'001);
  EXPECT_EQ(refused, 0);
}

TEST_F(Budgeted, TheDefaultsCreateAndDeleteABucketEveryTwoSecondsAndLetAnUpdatePass) {
  const auto bucket = [&](int number, const std::string& team) {
    const auto text = fmt::format(
        "== StorageBucket many-{}\nmetadata: {{labels: {{team: {}}}}}\nspec: {{location: EU}}\n", number, team);
    return short_manifests(text, rig.catalog()).value().front();
  };
  rig.budget_options.enabled = true;
  ASSERT_TRUE(rig.restart());
  Submission creation;
  Submission deletion;
  for (int i = 0; i < 100; ++i) deletion.deletions.push_back(creation.manifests.emplace_back(bucket(i, "a")).key);
  ASSERT_FALSE(rig.submit(creation).is_refused());
  rig.run(kMinuteMs);
  ASSERT_FALSE(rig.submit({.manifests = {bucket(0, "b")}}).is_refused());
  rig.run(200);
  EXPECT_EQ(count_calls("PATCH ", 0), 1);
  rig.run(3 * kMinuteMs);
  EXPECT_EQ(count_ready(), 100);

  ASSERT_FALSE(rig.submit(deletion).is_refused());
  rig.run(4 * kMinuteMs);
  EXPECT_EQ(count_calls("DELETE ", 0), 100);
  EXPECT_LE(busiest_minute("POST "), 30);
  EXPECT_LE(busiest_minute("DELETE "), 30);
}

TEST_F(Budgeted, PeopleGoAheadOfTheReadsThatAListingAsksFor) {
  apply_topics("old", 200);
  rig.run(kMinuteMs);
  rig.settings.set_resync_ms(kMinuteMs);
  rig.intercept = [](const HttpRequest& request) {
    return request.url.contains('?') ? std::optional(HttpResponse{.status = 200, .body = "{}"}) : std::nullopt;
  };
  limit(60);
  rig.run(kMinuteMs);
  ASSERT_GE(count_calls("pageSize", 0), 1);
  ASSERT_GT(rig.engine().queue().depth(Urgency::kRoutine), 100);

  apply_topics("new", 1);
  rig.run(5'000);
  EXPECT_EQ(count_ready(), 201);
}

TEST_F(Budgeted, AnUnchangedAnswerIsAMarkerAndMovesNoVersion) {
  apply_topics("any", 1);
  rig.run(1000);
  const auto version = rig.disk().object("PubSubTopic/default/any-0")->resource_version();
  const auto settled = rig.events().size();
  rig.run(60 * kMinuteMs);
  ASSERT_GT(rig.events().size(), settled);
  for (const auto& event : std::span(rig.events()).subspan(settled))
    EXPECT_TRUE(event.has_answer() && !event.answer().has_reply());
  EXPECT_EQ(rig.disk().object("PubSubTopic/default/any-0")->resource_version(), version);
}

}  // namespace
}  // namespace kedge

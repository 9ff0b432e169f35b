#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/simulation/rig.h"

namespace kedge {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr std::int64_t kIntervalMs = 600'000;
// Each resync is due by then, whatever its jitter.
constexpr std::int64_t kLongestIntervalMs = kIntervalMs * 3 / 2 + 1'000;
constexpr std::string_view kTopics = "https://pubsub.googleapis.com/v1/projects/demo/topics";

class Listings : public testing::Test {
 protected:
  std::vector<Manifest> topics(int count, const std::string& prefix = "t", const std::string& annotations = "") {
    std::string text;
    for (int i = 0; i < count; ++i) {
      text += fmt::format("== PubSubTopic {}-{:04}\nmetadata: {{labels: {{team: a}}, annotations: {{{}}}}}\n", prefix,
                          i, annotations);
    }
    return short_manifests(text, rig.catalog()).value();
  }

  void settle(std::vector<Manifest> manifests) {
    ASSERT_FALSE(rig.submit({.manifests = std::move(manifests)}).is_refused());
    rig.run(20'000);
    rig.exchanges.clear();
  }

  void by_hand(const std::string& method, const std::string& route, const std::string& body = "") {
    const auto reply = rig.cloud.handle({.method = method, .url = "https://sandbox/sandbox/" + route, .body = body});
    ASSERT_EQ(reply.response->status, 200) << reply.response->body;
  }

  // Those that are not listings, as "GET t-0001".
  std::vector<std::string> single_calls() const {
    std::vector<std::string> calls;
    for (const auto& call : rig.exchanges) {
      if (call.request.url.at(kTopics.size()) == '/')
        calls.push_back(call.request.method + " " + call.request.url.substr(kTopics.size() + 1));
    }
    return calls;
  }

  std::size_t pages() const { return rig.exchanges.size() - single_calls().size(); }

  void run_to_first_page() {
    for (std::int64_t ran_ms = 0; pages() == 0 && ran_ms < kLongestIntervalMs; ran_ms += 100) rig.run(100);
    ASSERT_EQ(pages(), 1);
  }

  std::map<std::string, int> actions_of(const json::object& plan) const {
    std::map<std::string, int> actions;
    for (const auto& resource : array_of(find(plan, "resources"))) ++actions[text_of(member(&resource, "action"))];
    return actions;
  }

  void TearDown() override { EXPECT_EQ(rig.verify(), ""); }

  Rig rig;
};

TEST_F(Listings, AnUnchangedPageIsOneSmallEventThatMovesNoObject) {
  settle(topics(1500));
  const auto before = rig.disk().get(pb::OBJECTS, "PubSubTopic/default/t-0007");
  const auto settled = rig.events().size();
  rig.run(10 * kIntervalMs);

  EXPECT_THAT(single_calls(), IsEmpty());
  EXPECT_GE(pages(), 2 * 6);
  EXPECT_LE(pages(), 2 * 20);
  ASSERT_EQ(rig.events().size() - settled, pages());
  for (const auto& event : std::span(rig.events()).subspan(settled)) {
    EXPECT_EQ(event.listed().unchanged(), event.listed().page() == 1 ? 1000 : 500);
    EXPECT_LT(event.ByteSizeLong(), 128);
  }
  EXPECT_EQ(rig.disk().get(pb::OBJECTS, "PubSubTopic/default/t-0007"), before);
}

TEST_F(Listings, WhatDiffersIsReadAndRepaired) {
  settle(topics(20));
  by_hand("PATCH", "resources/projects/demo/topics/t-0003", R"({"labels": {"team": "b"}})");
  rig.run(2 * kLongestIntervalMs);
  EXPECT_THAT(single_calls(), ElementsAre("GET t-0003", "PATCH t-0003", "GET t-0003"));
}

TEST_F(Listings, AChangeThatIsNoDriftIsReadOnce) {
  settle(topics(20));
  by_hand("PATCH", "resources/projects/demo/topics/t-0003", R"({"labels": {"theirs": "b"}})");
  rig.run(4 * kLongestIntervalMs);
  EXPECT_THAT(single_calls(), ElementsAre("GET t-0003"));
}

TEST_F(Listings, WhatIsMissingIsMadeAgainOnlyAfterARead) {
  settle(topics(20));
  by_hand("DELETE", "resources/projects/demo/topics/t-0003");
  rig.run(kLongestIntervalMs);
  EXPECT_THAT(single_calls(), ElementsAre("GET t-0003", "PUT t-0003", "GET t-0003"));
}

TEST_F(Listings, AListingThatWronglyShowsNothingCausesNoWrite) {
  settle(topics(5));
  rig.intercept = [](const HttpRequest& request) {
    return request.url.contains('?') ? std::optional(HttpResponse{.status = 200, .body = "{}"}) : std::nullopt;
  };
  run_to_first_page();
  rig.run(1'000);
  EXPECT_THAT(single_calls(),
              UnorderedElementsAre("GET t-0000", "GET t-0001", "GET t-0002", "GET t-0003", "GET t-0004"));
}

TEST_F(Listings, OneThatConfirmsNothingTwiceIsNotAskedAgainSoon) {
  settle(topics(20));
  rig.intercept = [](const HttpRequest& request) {
    return request.url.contains('?') ? std::optional(HttpResponse{.status = 200, .body = "{}"}) : std::nullopt;
  };
  rig.run(9 * kIntervalMs);
  EXPECT_EQ(pages(), 2);
  EXPECT_GE(single_calls().size(), 20 * 6);
}

TEST_F(Listings, AChangeOfAllAtOnceCostsOneReadEach) {
  settle(topics(20));
  for (const std::string value : {"a", "b"}) {
    for (int i = 0; i < 20; ++i) {
      by_hand("PATCH", fmt::format("resources/projects/demo/topics/t-{:04}", i),
              R"({"labels": {"theirs": ")" + value + R"("}})");
    }
    rig.exchanges.clear();
    rig.run(4 * kLongestIntervalMs);
    EXPECT_EQ(single_calls().size(), 20);
    EXPECT_GE(pages(), 3);
  }
}

TEST_F(Listings, ListingGoesOnOnceAllAreBackFromReadsThatFailedForLong) {
  settle(topics(20));
  rig.intercept = [](const HttpRequest& request) {
    return request.url.contains('?') ? HttpResponse{.status = 200, .body = "{}"} : HttpResponse{.status = 503};
  };
  rig.run(4 * kLongestIntervalMs);
  EXPECT_EQ(pages(), 1);
  rig.intercept = nullptr;
  rig.run(kLongestIntervalMs);
  rig.exchanges.clear();
  rig.run(2 * kLongestIntervalMs);
  EXPECT_GE(pages(), 2);
  EXPECT_THAT(single_calls(), IsEmpty());
}

TEST_F(Listings, DriftThatTheListNeverShowsIsFoundInTheEnd) {
  settle(topics(20));
  run_to_first_page();
  rig.intercept = [page = rig.exchanges.back().response](const HttpRequest& request) {
    return request.url.contains("pageSize") ? page : std::nullopt;
  };
  by_hand("PATCH", "resources/projects/demo/topics/t-0003", R"({"labels": {"team": "b"}})");
  rig.run(100 * kIntervalMs);
  EXPECT_THAT(single_calls(), IsEmpty());
  rig.run(290 * kIntervalMs);
  EXPECT_THAT(single_calls(), testing::Contains("PATCH t-0003"));
}

TEST_F(Listings, OneThatBeganBeforeAWriteDoesNotJudgeItsResource) {
  settle(topics(20));
  by_hand("POST", "faults", R"({"path": "pageSize", "delayMs": 30000})");
  run_to_first_page();
  auto changed = topics(1);
  changed[0].content["metadata"].as_object()["labels"] = {{"team", "b"}};
  ASSERT_FALSE(rig.submit({.manifests = changed}).is_refused());
  rig.run(15'000);
  // The old page would confirm what this is changed back to, if it were held against the read from before the write.
  by_hand("PATCH", "resources/projects/demo/topics/t-0000", R"({"labels": {"team": "a"}})");
  rig.run(30'000);
  EXPECT_EQ(rig.events().back().listed().unchanged(), 19);
  EXPECT_THAT(single_calls(), ElementsAre("GET t-0000", "PATCH t-0000", "GET t-0000"));

  rig.exchanges.clear();
  rig.run(kLongestIntervalMs);
  EXPECT_THAT(single_calls(), ElementsAre("GET t-0000", "PATCH t-0000", "GET t-0000"));
}

TEST_F(Listings, ARefusalFallsBackToReadsAndIsNotAskedAgainSoon) {
  settle(topics(20));
  by_hand("POST", "faults", R"({"path": "pageSize", "status": 403, "count": -1})");
  by_hand("PATCH", "resources/projects/demo/topics/t-0003", R"({"labels": {"team": "b"}})");
  rig.run(kLongestIntervalMs);
  EXPECT_THAT(single_calls(), testing::IsSupersetOf({"PATCH t-0003", "GET t-0000", "GET t-0019"}));
  rig.run(6 * kIntervalMs);
  EXPECT_EQ(pages(), 1);
  rig.disk().objects("", [](const pb::ObjectState& object) { EXPECT_TRUE(object.findings().status().ready()); });

  by_hand("DELETE", "faults");
  rig.run(6 * kIntervalMs);
  rig.exchanges.clear();
  rig.run(kLongestIntervalMs);
  EXPECT_THAT(single_calls(), IsEmpty());
  EXPECT_GE(pages(), 1);
}

TEST_F(Listings, APageThatFailsOnceIsTriedAgain) {
  settle(topics(20));
  by_hand("POST", "faults", R"({"path": "pageSize", "status": 503})");
  run_to_first_page();
  rig.run(10'000);
  EXPECT_EQ(pages(), 2);
  EXPECT_THAT(single_calls(), IsEmpty());
}

TEST_F(Listings, OneThatAlwaysFailsIsLeftForLongerTheSecondTime) {
  settle(topics(20));
  by_hand("POST", "faults", R"({"path": "pageSize", "status": 503, "count": -1})");
  rig.run(10 * kIntervalMs);
  const auto is_given_up = [](const pb::Event& event) { return !event.listed().given_up().empty(); };
  EXPECT_EQ(std::ranges::count_if(rig.events(), is_given_up), 2);
}

TEST_F(Listings, APauseEndsTheTriesOfAPage) {
  settle(topics(20));
  by_hand("POST", "faults", R"({"path": "pageSize", "status": 503, "count": -1})");
  run_to_first_page();
  rig.engine().pause({}, rig.clock_ms());
  rig.run(kLongestIntervalMs);
  EXPECT_EQ(rig.exchanges.size(), 1);
}

TEST_F(Listings, AFewAmongManyOfOthersAreReadOneByOne) {
  for (int i = 0; i < 100; ++i) by_hand("PUT", fmt::format("resources/projects/demo/topics/other-{}", i), "{}");
  by_hand("PATCH", "settings", R"({"pageSize": 5})");
  settle(topics(6));
  rig.run(5 * kIntervalMs);
  EXPECT_EQ(pages(), 5);
  EXPECT_GE(single_calls().size(), 6 * 3);
}

TEST_F(Listings, EachResourceKeepsItsOwnInterval) {
  const std::string interval = "cnrm.cloud.google.com/reconcile-interval-in-seconds";
  settle(topics(20));
  settle(topics(20, "never", interval + ": '0'"));
  settle(topics(20, "often", interval + ": '30'"));
  for (const auto* name : {"t", "never", "often"})
    by_hand("PATCH", fmt::format("resources/projects/demo/topics/{}-0001", name), R"({"labels": {"team": "b"}})");
  rig.run(46'000);
  EXPECT_THAT(single_calls(), ElementsAre("GET often-0001", "PATCH often-0001", "GET often-0001"));
  rig.exchanges.clear();
  rig.run(2 * kLongestIntervalMs);
  EXPECT_THAT(single_calls(), ElementsAre("GET t-0001", "PATCH t-0001", "GET t-0001"));
}

TEST_F(Listings, NothingIsListedForWhatIsPaused) {
  settle(topics(20));
  rig.run(kLongestIntervalMs);
  rig.engine().pause({}, rig.clock_ms());
  rig.run(1'000);
  rig.exchanges.clear();
  rig.run(3 * kLongestIntervalMs);
  EXPECT_THAT(rig.exchanges, IsEmpty());
}

TEST_F(Listings, ARestartAfterManyListingsNeedsOneMore) {
  settle(topics(600));
  rig.run(5 * kIntervalMs);
  rig.exchanges.clear();
  ASSERT_TRUE(rig.restart());
  rig.run(10'000);
  EXPECT_EQ(pages(), 1);
  EXPECT_THAT(single_calls(), IsEmpty());
}

TEST_F(Listings, APlanListsAndReadsOnlyWhatItWouldChange) {
  settle(topics(20));
  by_hand("PATCH", "resources/projects/demo/topics/t-0003", R"({"labels": {"team": "b"}})");
  by_hand("DELETE", "resources/projects/demo/topics/t-0004");
  const auto plan = rig.plan({.manifests = topics(20)});
  EXPECT_EQ(actions_of(plan), (std::map<std::string, int>{{"none", 18}, {"update", 1}, {"create", 1}}));
  EXPECT_EQ(pages(), 1);
  EXPECT_THAT(single_calls(), UnorderedElementsAre("GET t-0003", "GET t-0004"));
}

TEST_F(Listings, APlanIsTheSameWhereListingIsRefused) {
  settle(topics(20));
  by_hand("PATCH", "resources/projects/demo/topics/t-0003", R"({"labels": {"team": "b"}})");
  const auto listed = actions_of(rig.plan({.manifests = topics(20)}));
  by_hand("POST", "faults", R"({"path": "pageSize", "status": 403, "count": -1})");
  rig.exchanges.clear();
  EXPECT_EQ(actions_of(rig.plan({.manifests = topics(20)})), listed);
  EXPECT_EQ(single_calls().size(), 20);
}

}  // namespace
}  // namespace kedge

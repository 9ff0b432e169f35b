#include "tests/daemon/auth/token_service.h"

namespace kedge::test {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;
using testing::StartsWith;

class RefreshTest : public TokenServiceFixture {
 protected:
  void SetUp() override { ASSERT_EQ(load(user_file()), ""); }
};

TEST_F(RefreshTest, CallersShareOneRefresh) {
  const auto first = begin();
  const auto second = begin({.quota_project = "billing"});
  const auto third = begin({"a@p.test"});
  const auto fourth = begin({"a@p.test"});
  settle();
  EXPECT_EQ(*first, "Bearer t1");
  EXPECT_EQ(*second, "Bearer t1 for billing");
  EXPECT_EQ(*third, "Bearer t2");
  EXPECT_EQ(*fourth, "Bearer t2");
  EXPECT_EQ(requests.size(), 2U);
}

TEST_F(RefreshTest, RefreshesEarlyWithoutHoldingUpACall) {
  EXPECT_EQ(authorise(), "Bearer t1");
  now += seconds(3600 - 226);
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(requests.size(), 1U);
  now += seconds(1);
  EXPECT_EQ(*begin(), "Bearer t1");
  EXPECT_EQ(*begin(), "Bearer t1");
  settle();
  EXPECT_EQ(*begin(), "Bearer t2");
  EXPECT_EQ(requests.size(), 2U);
}

TEST_F(RefreshTest, NeverGivesATokenThatIsAboutToExpire) {
  EXPECT_EQ(authorise(), "Bearer t1");
  now += seconds(3595);
  EXPECT_EQ(authorise(), "Bearer t2");
}

TEST_F(RefreshTest, AShortTokenServesHalfItsLifeBeforeARefresh) {
  answers = {HttpResponse{.body = R"({"access_token": "short", "expires_in": "60"})"}};
  EXPECT_EQ(authorise(), "Bearer short");
  now += seconds(29);
  EXPECT_EQ(authorise(), "Bearer short");
  now += seconds(1);
  EXPECT_EQ(authorise(), "Bearer short");
  EXPECT_EQ(authorise(), "Bearer t2");
}

TEST_F(RefreshTest, FollowsTheExpiryOfAnImpersonatedToken) {
  EXPECT_EQ(authorise(), "Bearer t1");
  answers = {HttpResponse{.body = R"({"accessToken": "a", "expireTime": "2030-01-01T02:10:00.123456+02:00"})"}};
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer a");
  now += minutes(6);
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer a");
  EXPECT_EQ(requests.size(), 2U);
  now += minutes(4);
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer t3");
}

TEST_F(RefreshTest, AnAbsurdLifetimeCostsNoRefreshPerCallAndEnds) {
  for (const std::string lifetime : {"0", "-5", "9223372036854775807", "null", "1e300"}) {
    answers = {HttpResponse{.body = R"({"access_token": "odd", "expires_in": )" + lifetime + "}"}};
    EXPECT_EQ(authorise(), "Bearer odd") << lifetime;
    EXPECT_EQ(*begin(), "Bearer odd") << lifetime;
    now += std::chrono::hours(12);
  }
  EXPECT_EQ(requests.size(), 5U);
}

TEST_F(RefreshTest, AClockThatIsSetBackDoesNotProlongAToken) {
  EXPECT_EQ(authorise(), "Bearer t1");
  now -= std::chrono::hours(5);
  EXPECT_EQ(authorise(), "Bearer t2");
}

TEST_F(RefreshTest, AFailedEarlyRefreshLeavesTheTokenInUse) {
  EXPECT_EQ(authorise(), "Bearer t1");
  now += minutes(57);
  answers = {HttpResponse{503}};
  for (int i = 0; i < 3; ++i) EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(requests.size(), 2U);
  now += seconds(1);
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(authorise(), "Bearer t3");
}

TEST_F(RefreshTest, PausesLongerAfterEachFailure) {
  answers.assign(8, HttpResponse{503});
  std::vector<int> asked_at;
  for (int second = 0; second <= 100; ++second, now += seconds(1)) {
    EXPECT_THAT(authorise(), StartsWith("not sent: "));
    if (requests.size() > asked_at.size()) asked_at.push_back(second);
  }
  EXPECT_THAT(asked_at, testing::ElementsAre(0, 1, 3, 7, 15, 31, 61, 91));
  now += seconds(30);
  EXPECT_EQ(authorise(), "Bearer t9");
}

TEST_F(RefreshTest, ARejectedTokenIsReplacedOnceHoweverManyCallsCarriedIt) {
  EXPECT_EQ(authorise(), "Bearer t1");
  reject("t1");
  EXPECT_EQ(authorise(), "Bearer t2");
  reject("t1");
  tokens->reject({}, {});
  EXPECT_EQ(authorise(), "Bearer t2");
}

TEST_F(RefreshTest, ARejectionConcernsOnePrincipal) {
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer t2");
  reject("t2", {"a@p.test"});
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer t3");
  EXPECT_EQ(authorise(), "Bearer t1");
}

TEST_F(RefreshTest, AnApiThatRejectsEveryTokenCostsThreeRefreshesAMinute) {
  for (int i = 0; i < 20; ++i) reject(authorise().substr(std::string("Bearer ").size()));
  EXPECT_EQ(requests.size(), 4U);
  now += minutes(1);
  reject("t4");
  EXPECT_EQ(authorise(), "Bearer t5");
}

TEST_F(RefreshTest, ACallbackMayAskAgain) {
  std::shared_ptr<std::string> inner;
  tokens->authorise({}, [&](const std::expected<Headers, CallFailure>& headers) {
    tokens->reject({}, headers.value());
    inner = begin();
  });
  settle();
  ASSERT_NE(inner, nullptr);
  EXPECT_EQ(*inner, "Bearer t2");
}

TEST_F(RefreshTest, ACallbackMayDestroyTheTokensWhichDropsTheOtherCallers) {
  tokens->authorise({}, [&](const std::expected<Headers, CallFailure>&) { tokens.reset(); });
  const auto own = begin();
  const auto impersonated = begin({"a@p.test"});
  settle();
  EXPECT_EQ(tokens, nullptr);
  EXPECT_EQ(*own + *impersonated, "");
}

TEST_F(RefreshTest, AnAnswerMayOutliveTheTokens) {
  const auto outcome = begin({"a@p.test"});
  tokens.reset();
  settle();
  EXPECT_EQ(*outcome, "");
  EXPECT_EQ(requests.size(), 1U);
}

}  // namespace
}  // namespace kedge::test

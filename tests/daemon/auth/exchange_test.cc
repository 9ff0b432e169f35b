#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "tests/daemon/auth/token_service.h"

namespace kedge::test {
namespace {

namespace json = boost::json;
using std::chrono::minutes;
using testing::AllOf;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using ExchangeTest = TokenServiceFixture;

constexpr const char* kScope = "https://www.googleapis.com/auth/cloud-platform";

std::string destination(const HttpRequest& request) {
  return std::string(header(request.headers, "Host")) + request.url;
}

TEST_F(ExchangeTest, AKeySignsAnAssertion) {
  ASSERT_EQ(load(key_file()), "");
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ("http://" + destination(requests.at(0)), base_url + "/key-token");
  Form form = form_of(requests.at(0));
  EXPECT_EQ(form.size(), 2U);
  EXPECT_EQ(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
  EXPECT_EQ(verified(form["assertion"]), json::parse(R"({
    "header": {"alg": "RS256", "typ": "JWT", "kid": "key-1"},
    "claims": {"iss": "robot@p.test", "scope": "https://www.googleapis.com/auth/cloud-platform",
               "aud": "https://oauth2.googleapis.com/token", "iat": 1893456000, "exp": 1893459600}})"));
  EXPECT_TRUE(verified("A" + form["assertion"]).is_null());
}

TEST_F(ExchangeTest, AUserSendsTheRefreshTokenByWayOfTheEndpoint) {
  ASSERT_EQ(load(user_file()), "");
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(destination(requests.at(0)), "oauth2.googleapis.com/token");
  EXPECT_EQ(form_of(requests.at(0)), (Form{{"grant_type", "refresh_token"},
                                           {"client_id", "client-1"},
                                           {"client_secret", "hunter2"},
                                           {"refresh_token", "1//0gXq+Zr7&Lw=Kp9vTm"}}));
}

TEST_F(ExchangeTest, TheMetadataServerIsAskedInItsOwnWay) {
  ASSERT_EQ(load(), "");
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(requests.at(0).method, "GET");
  EXPECT_EQ(requests.at(0).url, "/computeMetadata/v1/instance/service-accounts/default/token");
  EXPECT_EQ(header(requests.at(0).headers, "Metadata-Flavor"), "Google");
}

TEST_F(ExchangeTest, AFailingMetadataServerComesWithAdvice) {
  answers = {std::nullopt, HttpResponse{404}};
  ASSERT_EQ(load(), "");
  EXPECT_THAT(authorise(), MatchesRegex("not sent: .*outside Google Cloud, give --credentials.*"));
  now += minutes(1);
  EXPECT_THAT(authorise(), MatchesRegex("refused: .*attach a service account.*"));
}

TEST_F(ExchangeTest, AnExternalAccountReadsItsFileForEachToken) {
  ASSERT_EQ(load(external_file({{"file", folder.path("subject")}})), "");
  EXPECT_THAT(authorise(), MatchesRegex("not sent: .*/subject cannot be read: No such file.*"));
  now += minutes(1);
  folder.write("subject", "\xEF\xBB\xBFone\r\n");
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(requests.at(0).url, "/sts");
  EXPECT_EQ(form_of(requests.at(0)), (Form{{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                                           {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                                           {"audience", "//pools/ci"},
                                           {"scope", kScope},
                                           {"subject_token", "one"},
                                           {"subject_token_type", "urn:ietf:params:oauth:token-type:jwt"}}));
  now += minutes(60);
  folder.write("subject", "two");
  EXPECT_EQ(authorise(), "Bearer t2");
  EXPECT_EQ(form_of(requests.at(1))["subject_token"], "two");
}

TEST_F(ExchangeTest, AnExternalAccountFetchesJsonAndThenImpersonates) {
  auto file = external_file({{"url", base_url + "/subject?audience=x"},
                             {"headers", json::object{{"Authorization", "Bearer runner"}}},
                             {"format", {{"type", "json"}, {"subject_token_field_name", "value"}}}});
  file["service_account_impersonation_url"] = iam_url("ci@p.test");
  file["service_account_impersonation"] = json::object{{"token_lifetime_seconds", 600}};
  answers = {HttpResponse{.body = R"({"count": 1, "value": "subject"})"}};
  ASSERT_EQ(load(file), "");
  EXPECT_EQ(authorise(), "Bearer t3");
  EXPECT_EQ(requests.at(0).method + " " + requests.at(0).url, "GET /subject?audience=x");
  EXPECT_EQ(header(requests.at(0).headers, "Authorization"), "Bearer runner");
  EXPECT_EQ(form_of(requests.at(1))["subject_token"], "subject");
  EXPECT_EQ(header(requests.at(1).headers, "Authorization"), "");
  EXPECT_EQ(requests.at(2).url, "/accounts/ci@p.test:generateAccessToken");
  EXPECT_EQ(header(requests.at(2).headers, "Authorization"), "Bearer t2");
  EXPECT_EQ(json::parse(requests.at(2).body).at("lifetime"), "600s");
}

TEST_F(ExchangeTest, ASubjectTokenThatIsNotThereIsNamedButNotQuoted) {
  const std::string path = folder.write("subject", R"({"other": "hunter2"})");
  ASSERT_EQ(load(external_file({{"file", path}, {"format", {{"type", "json"}, {"subject_token_field_name", "id"}}}})),
            "");
  EXPECT_THAT(authorise(), AllOf(HasSubstr("has no text in the field id"), Not(HasSubstr("hunter2"))));

  answers = {HttpResponse{403, {}, R"({"error": "bad hunter2-in-query and hunter2-in-header"})"}};
  ASSERT_EQ(load(external_file({{"url", base_url + "/subject?key=hunter2-in-query"},
                                {"headers", json::object{{"X-Key", "hunter2-in-header"}}}})),
            "");
  EXPECT_THAT(authorise(), AllOf(MatchesRegex("refused: .*credential_source.url.*403.*"), Not(HasSubstr("hunter2"))));
}

TEST_F(ExchangeTest, AWorkforcePoolNamesItsProjectOrItsClient) {
  auto file = external_file({{"file", folder.write("subject", "s")}});
  file["workforce_pool_user_project"] = "123";
  file.erase("token_url");
  ASSERT_EQ(load(file), "");
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(destination(requests.at(0)), "sts.googleapis.com/v1/token");
  EXPECT_EQ(form_of(requests.at(0))["options"], R"({"userProject":"123"})");

  file["client_id"] = "id";
  file["client_secret"] = "pw";
  ASSERT_EQ(load(file), "");
  EXPECT_EQ(authorise(), "Bearer t2");
  EXPECT_EQ(header(requests.at(1).headers, "Authorization"), "Basic aWQ6cHc=");
  EXPECT_FALSE(form_of(requests.at(1)).contains("options"));
}

TEST_F(ExchangeTest, AnImpersonatedAccountsFileChainsThroughItsDelegates) {
  auto source = user_file();
  source["quota_project_id"] = "users";
  ASSERT_EQ(load({{"type", "impersonated_service_account"},
                  {"source_credentials", source},
                  {"delegates", json::array{"a@p.test", "projects/-/serviceAccounts/b@p.test"}},
                  {"service_account_impersonation_url", iam_url("c@p.test")}}),
            "");
  EXPECT_THAT(tokens->source(), HasSubstr("a user's login acting as c@p.test"));
  EXPECT_EQ(authorise(), "Bearer t2");
  EXPECT_EQ(header(requests.at(1).headers, "Authorization"), "Bearer t1");
  EXPECT_EQ(header(requests.at(1).headers, "x-goog-user-project"), "users");
  EXPECT_EQ(json::parse(requests.at(1).body).at("delegates"),
            json::parse(R"(["projects/-/serviceAccounts/a@p.test", "projects/-/serviceAccounts/b@p.test"])"));
}

TEST_F(ExchangeTest, EachPrincipalHasItsOwnTokenFromOneSource) {
  ASSERT_EQ(load(key_file()), "");
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer t2");
  EXPECT_EQ(authorise({"b@p.test", "billing"}), "Bearer t3 for billing");
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer t2");
  EXPECT_EQ(authorise(), "Bearer t1");
  const HttpRequest& request = requests.at(2);
  EXPECT_EQ(request.method + " " + destination(request),
            "POST iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/b@p.test:generateAccessToken");
  EXPECT_EQ(header(request.headers, "Authorization"), "Bearer t1");
  EXPECT_EQ(header(request.headers, "Content-Type"), "application/json");
  EXPECT_EQ(header(request.headers, "x-goog-user-project"), "");
  EXPECT_EQ(json::parse(request.body), (json::object{{"lifetime", "3600s"}, {"scope", json::array{kScope}}}));
}

TEST_F(ExchangeTest, ADeniedImpersonationNeverFallsBackToTheDaemonsOwnToken) {
  ASSERT_EQ(load(key_file()), "");
  EXPECT_EQ(authorise(), "Bearer t1");
  answers = {HttpResponse{403, {}, R"({"error": {"code": 403, "message": "Permission denied"}})"}};
  EXPECT_THAT(authorise({"a@p.test"}),
              MatchesRegex("refused: cannot act as a@p.test: .*403 .Permission denied.*serviceAccountTokenCreator.*"));
  EXPECT_THAT(authorise({"a@p.test/../b"}), MatchesRegex("refused: .*must be an e-mail address.*"));
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_EQ(requests.size(), 2U);
}

TEST_F(ExchangeTest, ImpersonationRenewsARejectedSourceTokenOnce) {
  ASSERT_EQ(load(key_file()), "");
  EXPECT_EQ(authorise(), "Bearer t1");
  answers = {HttpResponse{401}};
  EXPECT_EQ(authorise({"a@p.test"}), "Bearer t4");
  EXPECT_EQ(header(requests.at(3).headers, "Authorization"), "Bearer t3");
  answers = {HttpResponse{401}, HttpResponse{.body = R"({"access_token": "new"})"}, HttpResponse{401}};
  EXPECT_THAT(authorise({"b@p.test"}), MatchesRegex("refused: .*401"));
  EXPECT_EQ(requests.size(), 7U);
}

TEST_F(ExchangeTest, TellsPassingFailuresFromLastingOnes) {
  for (const auto& [answer, expected] : std::vector<std::pair<std::optional<HttpResponse>, std::string>>{
           {std::nullopt, "not sent: .*before any response"},
           {HttpResponse{408}, "not sent: .*408"},
           {HttpResponse{429}, "not sent: .*429"},
           {HttpResponse{502, {}, "<html>hunter2</html>"}, "not sent: .*502"},
           {HttpResponse{400, {}, R"({"error": "temporarily_unavailable"})"}, "not sent: .*temporarily_unavailable."},
           {HttpResponse{200, {}, "<html>"}, "not sent: .*not valid JSON.*"},
           {HttpResponse{200, {}, R"({"id_token": "x"})"}, "not sent: .*no usable access_token"},
           {HttpResponse{200, {}, R"({"access_token": "a\r\nb"})"}, "not sent: .*no usable access_token"},
           {HttpResponse{302, {{"Location", base_url}}}, "refused: .*302"},
           {HttpResponse{400, {}, R"({"error": "invalid_grant", "error_description": "Bad\nday."})"},
            "refused: .*400 .invalid_grant: Bad day.*revoked.*"}}) {
    ASSERT_EQ(load(user_file()), "");
    answers = {answer};
    EXPECT_THAT(authorise(), MatchesRegex(expected));
  }
}

TEST_F(ExchangeTest, ASecretThatAServerRepeatsIsHidden) {
  const auto complaint = [](const std::string& text) {
    return HttpResponse{400, {}, json::serialize(json::object{{"error", "no"}, {"error_description", text}})};
  };
  ASSERT_EQ(load(user_file()), "");
  answers = {complaint("got 'hunter2', 1//0gXq+Zr7... and refresh_token=1%2F%2F0gXq%2BZr7 here")};
  EXPECT_THAT(authorise(), HasSubstr("(no: got (sensitive) (sensitive) and (sensitive) here)"));

  ASSERT_EQ(load(key_file()), "");
  EXPECT_EQ(authorise(), "Bearer t2");
  const std::string assertion = form_of(requests.back())["assertion"];
  reject("t2");
  answers = {complaint("bad " + assertion + " " + assertion.substr(assertion.size() - 30))};
  EXPECT_THAT(authorise(), HasSubstr("(no: bad (sensitive) (sensitive))"));

  environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = "ya29.source";
  options.credentials_file.clear();
  ASSERT_EQ(load(), "");
  answers = {complaint("Bearer ya29.source")};
  EXPECT_THAT(authorise({"a@p.test"}), HasSubstr("(no: Bearer (sensitive))"));
}

}  // namespace
}  // namespace kedge::test

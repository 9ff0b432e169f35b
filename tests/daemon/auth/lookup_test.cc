#include <boost/json/serialize.hpp>

#include "tests/daemon/auth/token_service.h"

// Loading calls nobody, so the hosts that these files name are never contacted.
namespace kedge::test {
namespace {

namespace json = boost::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using LookupTest = TokenServiceFixture;

constexpr const char* kGcloudName = "/application_default_credentials.json";

json::object with(json::object file, std::string_view name, const auto& value) {
  file[name] = value;
  return file;
}

TEST_F(LookupTest, EachSourceOutranksThoseAfterIt) {
  const std::string user = json::serialize(user_file());
  const auto source = [&] {
    const std::string error = load();
    return error.empty() ? tokens->source() : error;
  };
  environment["HOME"] = folder.path("home");
  environment["GOOGLE_APPLICATION_CREDENTIALS"] = "";
  EXPECT_EQ(source(), "the metadata server at " + environment["GCE_METADATA_HOST"]);

  const std::string in_home = folder.write(std::string("home/.config/gcloud") + kGcloudName, user);
  EXPECT_EQ(source(), "a user's login, in " + in_home + " (from gcloud)");

  environment["CLOUDSDK_CONFIG"] = folder.path("sdk");
  EXPECT_THAT(source(), HasSubstr("the metadata server"));
  const std::string in_sdk = folder.write(std::string("sdk") + kGcloudName, user);
  EXPECT_THAT(source(), HasSubstr(in_sdk));

  environment["GOOGLE_APPLICATION_CREDENTIALS"] = folder.write("named.json", user);
  EXPECT_THAT(source(), HasSubstr("named.json (from GOOGLE_APPLICATION_CREDENTIALS)"));

  environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = "given";
  EXPECT_EQ(source(), "the token in GOOGLE_OAUTH_ACCESS_TOKEN");

  options.credentials_file = folder.write("explicit.json", json::serialize(key_file()));
  EXPECT_THAT(source(), HasSubstr("a key of robot@p.test, in " + options.credentials_file));
  settle();
  EXPECT_TRUE(requests.empty());
}

TEST_F(LookupTest, ABadSourceIsAnErrorAndNoReasonToGoOn) {
  environment["CLOUDSDK_CONFIG"] = folder.path("sdk");
  folder.write(std::string("sdk") + kGcloudName, "{");
  EXPECT_THAT(load(), HasSubstr("(from gcloud) is not valid JSON"));
  folder.write(std::string("sdk") + kGcloudName, json::serialize(user_file()));
  environment["GOOGLE_APPLICATION_CREDENTIALS"] = folder.path("absent.json");
  EXPECT_THAT(load(), HasSubstr("absent.json (from GOOGLE_APPLICATION_CREDENTIALS) cannot be read: No such file"));
  environment["GOOGLE_APPLICATION_CREDENTIALS"] = folder.path("sdk");
  EXPECT_THAT(load(), HasSubstr("Is a directory"));
}

TEST_F(LookupTest, TheMetadataServerCanBeRuledOutOrMisnamed) {
  environment["GCE_METADATA_HOST"] = base_url;
  EXPECT_EQ(load(), "GCE_METADATA_HOST must read HOST or HOST:PORT");
  environment["NO_GCE_CHECK"] = "True";
  EXPECT_THAT(load(), HasSubstr("no credentials were found"));
}

TEST_F(LookupTest, AManifestGivesOnlyATokenOrAKeyThatGoesToGoogle) {
  options.given = "its-token\n";
  ASSERT_EQ(load(), "");
  EXPECT_THAT(authorise(), HasSubstr("its-token"));
  for (const auto& file : {key_file(), user_file(), external_file({{"file", "/etc/passwd"}})}) {
    options.given = json::serialize(file);
    EXPECT_THAT(load(), HasSubstr("must hold a service account's key as Google issues it"));
  }
  // The endpoint takes the place of the host that the key names.
  options.given = json::serialize(with(key_file(), "token_uri", "https://oauth2.googleapis.com/token"));
  ASSERT_EQ(load(), "");
  authorise();
  ASSERT_EQ(requests.size(), 1);
  EXPECT_EQ(header(requests.front().headers, "Host"), "oauth2.googleapis.com");
}

TEST_F(LookupTest, AStandInGetsNoAmbientCredentials) {
  options.ambient = false;
  environment["GOOGLE_APPLICATION_CREDENTIALS"] = folder.write("named.json", json::serialize(user_file()));
  ASSERT_EQ(load(), "");
  EXPECT_EQ(authorise(), "no token");
  EXPECT_EQ(authorise({"a@p.test", "billing"}), "no token for billing");
  reject("any");
  environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = "given";
  ASSERT_EQ(load(), "");
  EXPECT_EQ(authorise(), "Bearer given");
  EXPECT_TRUE(requests.empty());
}

TEST_F(LookupTest, AGivenTokenIsTrimmedAndOutlastsRejectionAndTime) {
  environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = "given\r\n";
  ASSERT_EQ(load(), "");
  EXPECT_EQ(*begin(), "Bearer given");
  reject("given");
  EXPECT_EQ(*begin(), "Bearer given");
  now += std::chrono::days(1);
  EXPECT_EQ(*begin(), "Bearer given");
  environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = "Bearer hunter2";
  EXPECT_THAT(load(), AllOf(HasSubstr("the token alone"), Not(HasSubstr("hunter2"))));
}

TEST_F(LookupTest, TheQuotaProjectIsThePrincipalsThenTheOptionThenTheVariableThenTheFiles) {
  ASSERT_EQ(load(with(user_file(), "quota_project_id", "file")), "");
  EXPECT_EQ(authorise(), "Bearer t1 for file");
  environment["GOOGLE_CLOUD_QUOTA_PROJECT"] = "variable";
  ASSERT_EQ(load(), "");
  EXPECT_EQ(authorise(), "Bearer t2 for variable");
  options.quota_project = "option";
  ASSERT_EQ(load(), "");
  EXPECT_EQ(authorise(), "Bearer t3 for option");
  EXPECT_EQ(authorise({.quota_project = "principal"}), "Bearer t3 for principal");
  options.quota_project = "My Project";
  EXPECT_THAT(load(), HasSubstr("not a project's id or number"));
}

TEST_F(LookupTest, ACredentialInPlaceOfItsPathIsNotRepeated) {
  for (const char* pasted : {R"({"private_key": "hunter2"})", "ewogICJ0eXBlhunter2", "ya29.hunter2"}) {
    environment["GOOGLE_APPLICATION_CREDENTIALS"] = pasted;
    EXPECT_THAT(load(), AllOf(HasSubstr("must be the path of a file"), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(LookupTest, AFileSavedOnWindowsWorks) {
  std::string pem;
  for (const char c : private_key()) pem += c == '\n' ? "\r\n" : std::string(1, c);
  ASSERT_EQ(load_text("\xEF\xBB\xBF\r\n" + json::serialize(with(key_file(), "private_key", pem)) + "\r\n"), "");
  EXPECT_EQ(authorise(), "Bearer t1");
  EXPECT_TRUE(verified(form_of(requests.at(0))["assertion"]).is_object());
}

TEST_F(LookupTest, AFileOfTheWrongSortIsExplained) {
  for (const auto& [text, why] : std::vector<std::pair<std::string, std::string>>{
           {" \r\n", "is empty"},
           {std::string("\xFF\xFE{\0}\0", 6), "is UTF-16; save it as UTF-8"},
           {std::string("{\0}\0", 4), "is not UTF-8 text"},
           {"\x30\x82\x09", "P12"},
           {private_key(), "bare PEM key"},
           {std::string(2 << 20, ' '), "over 1 MiB"},
           {"{\r\n\"a\": 1,\r\n\"private_key\": \"hunter2\nmore\"}", "is not valid JSON (line 3"},
           {R"({"private_key": "hunter2)", "is not valid JSON (line 1"},
           {"{}\n{}", "is not valid JSON (line 2"},
           {R"(["hunter2"])", "is not a JSON object"},
           {"{}", "type is missing"},
           {R"({"installed": {"client_secret": "hunter2"}})", "OAuth client"}}) {
    EXPECT_THAT(load_text(text),
                AllOf(HasSubstr(folder.path("credentials.json")), HasSubstr(why), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(LookupTest, AFieldThatCannotBeUsedIsNamed) {
  const json::object external = external_file({{"file", "subject"}});
  const json::object impersonated{{"type", "impersonated_service_account"},
                                  {"source_credentials", user_file()},
                                  {"service_account_impersonation_url", iam_url("a@p.test")}};
  for (const auto& [file, why] : std::vector<std::pair<json::object, std::string>>{
           {with(user_file(), "type", "gdch_service_account"), "type \"gdch_service_account\" is not supported"},
           {with(user_file(), "type", "hunter2"), "type is not supported"},
           {with(user_file(), "refresh_token", nullptr), "refresh_token is missing"},
           {with(user_file(), "client_id", 7), "client_id must be a string"},
           {with(user_file(), "quota_project_id", "a\nb"), "quota_project_id is not"},
           {with(key_file(), "universe_domain", "other.test"), "universe_domain is not supported"},
           {with(key_file(), "private_key", "hunter2"), "private_key is not an unencrypted RSA key"},
           {with(key_file(), "private_key", private_key().substr(0, 500)), "private_key is not an unencrypted RSA key"},
           {with(key_file(), "private_key", "-----BEGIN PRIVATE KEY-----\\nhunter2"), "escaped twice"},
           {external_file({{"environment_id", "aws1"}, {"url", base_url}}), "environment_id (an AWS source) is not"},
           {external_file({{"executable", json::object()}}), "credential_source.executable is not supported"},
           {external_file({{"certificate", json::object()}}), "credential_source.certificate is not supported"},
           {external_file({}), "must have either file or url"},
           {external_file({{"file", "a"}, {"url", base_url}}), "must have either file or url"},
           {external_file({{"file", "a"}, {"format", json::object{{"type", "xml"}}}}), "format.type must be"},
           {external_file({{"file", "a"}, {"format", json::object{{"type", "json"}}}}), "field_name is missing"},
           {with(external, "credential_source", "a"), "credential_source must be an object"},
           {with(impersonated, "source_credentials", nullptr), "source_credentials is missing"},
           {with(impersonated, "source_credentials", with(user_file(), "client_id", "")),
            "source_credentials.client_id"},
           {with(impersonated, "delegates", "a@p.test"), "delegates must be a list"},
           {with(impersonated, "service_account_impersonation_url", base_url), "ends in :generateAccessToken"},
           {with(impersonated, "service_account_impersonation", json::object{{"token_lifetime_seconds", 5}}),
            "token_lifetime_seconds must be from 600 to 43200"}}) {
    EXPECT_THAT(load(file), AllOf(HasSubstr(why), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(LookupTest, NoCredentialIsSetToTravelOverPlainHttp) {
  const std::string plain = "http://remote.test/a:generateAccessToken";
  const json::object external = external_file({{"file", "subject"}});
  for (const json::object& file :
       {with(key_file(), "token_uri", plain), with(user_file(), "token_uri", plain), with(external, "token_url", plain),
        external_file({{"url", plain}}), with(external, "service_account_impersonation_url", plain)}) {
    EXPECT_THAT(load(file), HasSubstr("is plain HTTP"));
  }
  options.endpoint = "http://remote.test";
  EXPECT_THAT(load(user_file()), HasSubstr("is plain HTTP"));
}

}  // namespace
}  // namespace kedge::test

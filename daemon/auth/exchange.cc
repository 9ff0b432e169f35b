#include "daemon/auth/exchange.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <utility>

#include "daemon/auth/subject_token.h"
#include "daemon/auth/token_answer.h"
#include "daemon/net/base64.h"
#include "daemon/net/endpoint.h"
#include "daemon/net/url.h"

namespace kedge::auth {
namespace {

using Form = std::vector<std::pair<std::string_view, std::string>>;

constexpr const char* kScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kOAuthUrl = "https://oauth2.googleapis.com/token";
constexpr const char* kStsUrl = "https://sts.googleapis.com/v1/token";
constexpr const char* kIamAccountsUrl = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/";
constexpr std::chrono::seconds kAssertionLifetime = std::chrono::hours(1);

// The endpoint stands in for Google's hosts, also where a credentials file names one. Any other URL is used as it is.
HttpRequest post_to(const Channel& channel, const std::string& spelt_out, const std::string& googles) {
  HttpRequest request{"POST", spelt_out.empty() ? googles : spelt_out};
  const auto url = parse_url(request.url);
  const bool is_googles = url && (url->host.ends_with(".googleapis.com") || url->host == "accounts.google.com");
  return is_googles ? redirect_to(channel.endpoint, std::move(request)) : request;
}

void send_form(const Channel& channel, HttpRequest request, const Form& form, Secrets secrets, Granted done) {
  request.headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
  for (const auto& [name, value] : form) {
    request.body.append(request.body.empty() ? "" : "&").append(name).append("=").append(percent_encode(value));
  }
  channel.client.send(std::move(request), [secrets = std::move(secrets), done = std::move(done)](
                                              const HttpResult& result) { done(read_oauth_answer(result, secrets)); });
}

std::optional<std::string> assertion_of(const ServiceAccountKey& account, std::chrono::system_clock::time_point now) {
  const auto issued = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch());
  boost::json::object head{{"alg", "RS256"}, {"typ", "JWT"}};
  if (!account.key_id.empty()) head["kid"] = account.key_id;
  const boost::json::object claims{{"iss", account.email},
                                   {"scope", kScope},
                                   {"aud", kOAuthUrl},
                                   {"iat", issued.count()},
                                   {"exp", (issued + kAssertionLifetime).count()}};
  return account.key.sign_jwt(boost::json::serialize(head), boost::json::serialize(claims));
}

void trade_subject_token(const Channel& channel, const ExternalAccount& account, const std::string& subject,
                         Granted done) {
  HttpRequest request = post_to(channel, account.token_url, kStsUrl);
  Form form{{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
            {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
            {"audience", account.audience},
            {"scope", kScope},
            {"subject_token", subject},
            {"subject_token_type", account.subject_token_type}};
  Secrets secrets{subject, account.client_secret};
  if (!account.client_id.empty()) {
    secrets.push_back(net::to_base64(account.client_id + ":" + account.client_secret));
    request.headers.emplace_back("Authorization", "Basic " + secrets.back());
  } else if (!account.workforce_project.empty()) {
    // A client's id already tells the service which project pays.
    form.emplace_back("options",
                      boost::json::serialize(boost::json::object{{"userProject", account.workforce_project}}));
  }
  send_form(channel, std::move(request), form, std::move(secrets), std::move(done));
}

HttpRequest impersonation_request(const Channel& channel, const Impersonation& step, const std::string& token) {
  HttpRequest request = post_to(channel, step.url, kIamAccountsUrl + step.account + ":generateAccessToken");
  request.headers.emplace_back("Authorization", "Bearer " + token);
  request.headers.emplace_back("Content-Type", "application/json");
  if (!step.quota_project.empty()) request.headers.emplace_back("x-goog-user-project", step.quota_project);
  boost::json::object body{{"lifetime", std::to_string(step.lifetime.count()) + "s"}};
  body["scope"].emplace_array().emplace_back(kScope);
  if (!step.delegates.empty()) {
    auto& delegates = body["delegates"].emplace_array();
    // gcloud writes bare addresses into its file, and the API takes resource names.
    for (const auto& name : step.delegates) {
      delegates.emplace_back(name.contains('/') ? name : "projects/-/serviceAccounts/" + name);
    }
  }
  request.body = boost::json::serialize(body);
  return request;
}

void try_impersonation(const Channel& channel, const Impersonation& step, const std::weak_ptr<TokenCache>& source,
                       bool may_repeat, const Granted& done) {
  const auto cache = source.lock();
  if (!cache) return;
  cache->get([=](const TokenCache::Result& token) {
    if (!token) return done(std::unexpected(token.error()));
    channel.client.send(impersonation_request(channel, step, *token), [=](const HttpResult& result) {
      if (result && result->status == 401 && may_repeat) {
        if (const auto rejected = source.lock()) rejected->reject(*token);
        return try_impersonation(channel, step, source, false, done);
      }
      GrantResult grant = read_iam_answer(result, {*token}, step.lifetime, channel.clock());
      if (result && result->status == 403) {
        grant.error().message += "; the caller needs roles/iam.serviceAccountTokenCreator on that account";
      }
      done(std::move(grant));
    });
  });
}

}  // namespace

// Its true lifetime is unknown. The cache will ask again, and get the same one.
void exchange(const Channel& /*channel*/, const FixedToken& token, const Granted& done) {
  done(Grant{token.value, std::chrono::hours(1)});
}

void exchange(const Channel& channel, const ServiceAccountKey& account, Granted done) {
  done = with_context("cannot get a token with the key of " + account.email, std::move(done));
  const auto assertion = assertion_of(account, channel.clock());
  if (!assertion) return done(std::unexpected(CallFailure{CallFailure::Kind::kRefused, "OpenSSL cannot sign with it"}));
  send_form(channel, post_to(channel, account.token_url, kOAuthUrl),
            {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}, {"assertion", *assertion}}, {*assertion},
            std::move(done));
}

void exchange(const Channel& channel, const AuthorizedUser& user, Granted done) {
  const Form form{{"grant_type", "refresh_token"},
                  {"client_id", user.client_id},
                  {"client_secret", user.client_secret},
                  {"refresh_token", user.refresh_token}};
  send_form(channel, post_to(channel, user.token_url, kOAuthUrl), form, {user.client_secret, user.refresh_token},
            with_context("cannot get a token for the user's login", std::move(done)));
}

void exchange(const Channel& channel, const ExternalAccount& account, Granted done) {
  done = with_context("cannot get a token for the external account", std::move(done));
  fetch_subject_token(channel.client, account.source,
                      [channel, account, done = std::move(done)](const TokenCache::Result& subject) {
                        if (!subject) return done(std::unexpected(subject.error()));
                        trade_subject_token(channel, account, *subject, done);
                      });
}

void exchange(const Channel& channel, const MetadataServer& server, Granted done) {
  done = with_context("cannot get a token from the metadata server", std::move(done));
  HttpRequest request{"GET",
                      "http://" + server.host + "/computeMetadata/v1/instance/service-accounts/default/token",
                      {{"Metadata-Flavor", "Google"}}};
  channel.client.send(std::move(request), [done = std::move(done)](const HttpResult& result) {
    GrantResult grant = read_oauth_answer(result, {});
    if (!result) {
      grant.error().message +=
          "; outside Google Cloud, give --credentials, set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth "
          "application-default login`";
    } else if (result->status == 404) {
      grant.error().message += "; attach a service account to this machine";
    }
    done(std::move(grant));
  });
}

void impersonate(const Channel& channel, const Impersonation& step, const std::weak_ptr<TokenCache>& source,
                 Granted done) {
  try_impersonation(channel, step, source, true, with_context("cannot act as " + step.account, std::move(done)));
}

}  // namespace kedge::auth

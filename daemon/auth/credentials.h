#pragma once

#include <chrono>
#include <string>
#include <variant>
#include <vector>

#include "daemon/auth/signing_key.h"
#include "daemon/net/http.h"

// What kedge can turn into an access token. An empty `token_url` stands for Google's own.
namespace kedge::auth {

struct NoCredentials {};

struct FixedToken {
  std::string value;
};

struct ServiceAccountKey {
  std::string email;
  std::string key_id;
  SigningKey key;
  std::string token_url;
};

struct AuthorizedUser {
  std::string client_id;
  std::string client_secret;
  std::string refresh_token;
  std::string token_url;
};

// Where another identity provider's token is found: in `file` or at `url`.
struct SubjectSource {
  std::string file;
  std::string url;
  Headers headers;
  std::string json_field;  // Empty if the whole text is the token.
};

struct ExternalAccount {
  std::string audience;
  std::string subject_token_type;
  SubjectSource source;
  std::string token_url;
  std::string client_id;
  std::string client_secret;
  std::string workforce_project;
};

struct MetadataServer {
  std::string host;
};

// One step from the token in hand to that of a service account.
struct Impersonation {
  std::string account;
  std::string url;  // Empty for Google's own.
  std::vector<std::string> delegates;
  std::chrono::seconds lifetime = std::chrono::hours(1);
  std::string quota_project;  // for this step's own call
};

struct Credentials {
  std::variant<NoCredentials, FixedToken, ServiceAccountKey, AuthorizedUser, ExternalAccount, MetadataServer> first;
  std::vector<Impersonation> then;
  std::string quota_project;
  std::string description;
};

}  // namespace kedge::auth

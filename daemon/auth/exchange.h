#pragma once

#include <memory>
#include <string>

#include "daemon/auth/credentials.h"
#include "daemon/auth/token_cache.h"
#include "daemon/net/http_client.h"

// The calls that trade each type of credential for an access token.
namespace kedge::auth {

struct Channel {
  HttpClient& client;
  std::string endpoint;
  WallClock clock;
};

void exchange(const Channel& channel, const FixedToken& token, const Granted& done);
void exchange(const Channel& channel, const ServiceAccountKey& account, Granted done);
void exchange(const Channel& channel, const AuthorizedUser& user, Granted done);
void exchange(const Channel& channel, const ExternalAccount& account, Granted done);
void exchange(const Channel& channel, const MetadataServer& server, Granted done);

// Trades the token in `source`. If that cache goes away meanwhile, `done` may not be called.
void impersonate(const Channel& channel, const Impersonation& step, const std::weak_ptr<TokenCache>& source,
                 Granted done);

}  // namespace kedge::auth

#pragma once

#include "daemon/auth/credentials.h"
#include "daemon/auth/token_cache.h"
#include "daemon/net/http_client.h"

namespace kedge::auth {

// Gets the token that an external account trades for Google's. It is read anew each time, as its issuer rotates it.
void fetch_subject_token(HttpClient& client, const SubjectSource& source, TokenCache::Done done);

}  // namespace kedge::auth

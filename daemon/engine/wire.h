#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "daemon/net/http.h"
#include "reconcilers/core/state.h"
#include "reconcilers/schema/kind.h"
#include "store/vault.h"

// The border between the journal, where a secret is a reference, and the wire, where it is itself.
namespace kedge {

// Seals the value into the state's vault, and gives its reference.
std::string keep_secret(State& state, const Vault& vault, std::string_view value);

std::optional<std::string> reveal(const State& state, const Vault& vault, const std::string& reference);

// The intent's call with its secrets filled in.
std::expected<HttpRequest, HttpFailure> to_request(const State& state, const Vault& vault, const pb::HttpCall& call);

// The result as it is journaled. Its body goes into the state with its secrets sealed, and with no echo of those that
// `sent` carried.
pb::HttpAnswer to_answer(State& state, const Vault& vault, const Kind& kind, const pb::HttpCall& sent,
                         HttpResult result, std::int64_t now_ms);

}  // namespace kedge

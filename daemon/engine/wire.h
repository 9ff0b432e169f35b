#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "daemon/engine/call.h"
#include "reconcilers/core/state.h"
#include "reconcilers/core/step.h"
#include "reconcilers/schema/kind.h"
#include "store/vault.h"

// The border between the journal, where a secret is a reference, and the wire, where it is itself.
namespace kedge {

// Seals the value into the state's vault, and gives its reference.
std::string keep_secret(State& state, const Vault& vault, std::string_view value);

std::optional<std::string> reveal(const State& state, const Vault& vault, const std::string& reference);

// The step's call with its secrets filled in.
std::expected<CallRequest, CallFailure> to_request(const State& state, const Vault& vault, const pb::Intent& intent);
CallRequest to_request(const State& state, const Vault& vault, const Read& read);

// The result as it is journaled. Its body goes into the state with its secrets sealed, and with no echo of those that
// `sent` carried.
pb::Reply to_reply(State& state, const Vault& vault, const Kind& kind, const pb::HttpCall& sent, CallResult result,
                   std::int64_t now_ms);

}  // namespace kedge

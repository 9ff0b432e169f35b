#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "proto/event.pb.h"
#include "reconcilers/core/diff.h"
#include "reconcilers/core/identity.h"

// Each kind of write as the call that the kind's file gives for it, with its changes and its risks.
namespace kedge {

// At Google's own host. `path` is a template from a kind's file.
std::string api_url(const Kind& kind, std::string_view path, const Parameters& parameters);
std::string with_query(const std::string& url, std::string_view name, std::string_view value);

pb::Intent create_intent(const Kind& kind, const Identity& identity, const Diff& diff);
// One for each of the kind's update calls that is needed. The error names a field that none of them can change.
std::expected<std::vector<pb::Intent>, std::string> update_intents(const Kind& kind, const Identity& identity,
                                                                   const json::object& live, const Diff& diff);
pb::Intent move_intent(const Kind& kind, const Identity& from, const Identity& to);
pb::Intent delete_intent(const Kind& kind, const Identity& identity);

// Gives the intent its number, and the request id that follows from it.
void number_intent(pb::Intent& intent, const std::string& uid, std::uint64_t number);

// A digest of those top-level fields of the resource that the intent sets out to change.
std::string witness_of(const Kind& kind, const pb::Intent& intent, const json::object& resource);

}  // namespace kedge

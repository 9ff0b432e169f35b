#pragma once

#include <string>
#include <string_view>

#include "proto/event.pb.h"

namespace kedge {

// The link that an event adds to the hash chain: BLAKE2b-128 of the link before it, and of the event without its own.
// The link before the first event is empty.
std::string next_link(std::string_view before, const pb::Event& event);

// The bytes of an event that has no link, as it is stored: with its link, which also takes the place of `link`.
std::string chained(std::string bytes, std::string& link);

}  // namespace kedge

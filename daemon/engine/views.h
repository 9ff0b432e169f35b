#pragma once

#include <string>

#include "proto/event.pb.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/key.h"

// The JSON that plans, histories and replays have in common.
namespace kedge {

json::object key_view(const Key& key);
json::object change_view(const pb::Change& change);
// With "(sensitive)" for each secret.
json::object request_view(const pb::HttpCall& call);
std::string cause_text(pb::Cause cause);

}  // namespace kedge

#pragma once

#include <map>
#include <string>

#include "daemon/engine/engine.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/key.h"

// The JSON that plans, histories and replays have in common.
namespace kedge {

json::object key_view(const Key& key);
json::object change_view(const pb::Change& change);
// Its kind, namespace and name are empty where its scope is wider than they are.
json::object pause_view(const pb::Pause& pause);
// With "(sensitive)" for each secret.
json::object request_view(const pb::Intent& intent);
// The keys and values of the connection secret that the object writes; empty if there is none yet.
std::map<std::string, std::string> connection_secret(const Engine& engine, const pb::ObjectState& object);
std::string cause_text(pb::Cause cause);

}  // namespace kedge

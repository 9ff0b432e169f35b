#pragma once

#include "tests/simulation/simulator/story/cast.h"

namespace kedge::simulator {

// What a person asks of kedge in one command.
struct Asking {
  std::vector<std::pair<Thing*, json::object>> manifests;
  std::vector<std::string> secrets;  // to be applied with the values that the cast has for them
  Thing* secret_user = nullptr;      // It is not applied, but what it demands changes with them.
  std::vector<Thing*> deletions;
  std::optional<Key> replaces;
  bool abandon = false;
  bool recheck = false;
};

// Whether kedge took it. If so, it is now part of the things' wishes.
bool ask(Cast& cast, const Asking& asking);
bool ask_for(Cast& cast, Thing& thing, json::object manifest);

// Whether the manifest would pass by itself.
bool is_valid(Cast& cast, const json::object& manifest);

// The manifest with each consent for which the cloud shows a cause; nothing if there is no such cause.
std::optional<json::object> with_consent(Cast& cast, Thing& thing);

}  // namespace kedge::simulator

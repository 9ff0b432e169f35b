#pragma once

#include <map>
#include <set>
#include <string>

#include "daemon/engine/engine.h"

// What the stored objects need of the cloud, for `kedge doctor`.
namespace kedge {

// Who makes the calls, in which project.
struct Actor {
  std::string space;
  std::string provider_config;  // its key, if it has credentials of its own
  std::string project;

  auto operator<=>(const Actor&) const = default;
};

struct KindNeeds {
  std::set<std::string> permissions;  // once no pause and no `serve --mode` holds its objects back
  std::set<std::string> at_present;   // a part of those
  bool is_ready = true;               // Each of its objects is.
};

// The objects of one kind that cannot go on without a person.
struct Trouble {
  std::size_t count = 0;
  std::string example;  // the title and the status of one
};

struct Needs {
  std::map<Actor, std::map<std::string, KindNeeds>> permissions;  // by kind
  std::map<std::string, std::string> credentials;                 // by the ProviderConfig's key
  std::set<std::string> hosts;
  std::map<std::string, std::string> unchecked;  // why, by kind
  std::map<std::string, Trouble> denied;         // by kind: those whose calls are refused for who makes them
  std::map<std::string, Trouble> stuck;          // by kind: the others
};

Needs needs_of(const Engine& engine);

// Whether an object that is only observed needs it.
bool is_for_reading(std::string_view permission);

}  // namespace kedge

// What a kind file cannot say about a service. Each service has one file of these.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ops/sandbox/error.h"
#include "ops/sandbox/store.h"
#include "ops/sandbox/url.h"

namespace kedge::sandbox {

// The resource that a call is about.
struct Subject {
  Store& store;
  std::string name;
  Parameters parameters;       // of the name
  const json::object& before;  // empty unless it exists
};

// Any of the functions may be left out. Changes by hand skip those that check.
struct Rules {
  bool makes_ids = false;          // A create may leave the id out.
  bool has_views = false;          // ?view=BASIC or FULL says whether a read has what a listing omits.
  std::vector<std::string> links;  // Dotted paths by which Table::holders finds a resource: see link_key.

  // Before a create, a move into the parent, or a listing of it.
  Verdict (*check_parent)(const Subject&) = nullptr;
  // Adds the server's own values to what a create or an update is about to store. In its absence they are made up.
  void (*complete)(const Subject&, json::object& after) = nullptr;
  Verdict (*check_write)(const Subject&, const json::object& after) = nullptr;
  Verdict (*check_delete)(const Subject&) = nullptr;
  // What a delete does to other resources.
  void (*on_delete)(const Subject&) = nullptr;
  // Adds to an answer what is not stored.
  void (*present)(Store&, json::object& shown, bool answers_update) = nullptr;
  // POST {name}:VERB. It returns the name of the resource that it acted on, which is then the answer.
  using Verb = Result<std::string> (*)(const Subject&, const json::object& body);
  std::map<std::string, Verb> verbs;
};

inline std::string link_key(std::string_view path, std::string_view value) {
  return std::string(path).append("=").append(value);
}

// By the kind's type, as Store has it.
using RuleBook = std::map<std::string_view, Rules>;

RuleBook pubsub_rules();
RuleBook reservation_rules();

}  // namespace kedge::sandbox

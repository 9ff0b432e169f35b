// What a kind file cannot say about a service. Each service has one file of these.
//
// A kind's type is its host, a slash and its `api.name`; a part has a type and Rules of its own. A write that starts an
// operation goes through every hook twice: at once as a rehearsal, whose writes are thrown away and so cannot be read
// back, and for good when the operation ends.
#pragma once

#include <boost/json/value.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ops/sandbox/error.h"
#include "ops/sandbox/store.h"
#include "ops/sandbox/url.h"

namespace kedge::sandbox {

struct Call;

// kOther and kRead are the labelled calls that write and that read.
enum class Action { kGet, kList, kCreate, kUpdate, kDelete, kMove, kPoll, kOther, kRead, kGetPolicy, kSetPolicy };

// What the caller sent. A change by hand has kOther and nothing else.
struct Request {
  Action action = Action::kOther;
  std::string verb;
  std::string path;  // as the kind file spells it: "{name}/setLabels"
  Parameters query;
  // Of a create or an update: the resource, out of its envelope, back within its `unwrap` field, without `name` and
  // the fills, and not yet decoded. Of any other call: the body as it came.
  json::object body;
  json::object siblings;  // those of Rules::siblings that came
  std::string mask;
};

// The resource that a call is about.
struct Subject {
  Store& store;                // `store.table(type)` has the resources of any kind, by name.
  std::string name;            // For a listing, what its names start with.
  Parameters parameters;       // of the name, and every other hole in the method's path
  const json::object& before;  // Empty unless it exists. Writing the resource changes it or leaves it dangling.
  const Request& request;
  const Kind& kind;
  Call* call = nullptr;  // null for a change by hand
};

// Any of the members may be left out. Changes by hand skip those that check.
struct Rules {
  bool makes_ids = false;          // A create may leave the id out.
  bool has_views = false;          // ?view=BASIC or FULL says whether a read has what a listing omits.
  std::vector<std::string> links;  // Dotted paths by which Table::holders finds a resource: see link_key.
  // The type of the resource whose name this one's begins with. Without it every call gets 404, and its delete takes
  // this one along. A part that is named below its owner has this without saying so.
  std::string parent;
  std::vector<std::string> query;     // Further parameters that the standard methods take.
  std::vector<std::string> siblings;  // Keys that the body of a create or an update may have besides the resource.
  // Each token's path, and the fields whose change renews it; none stands for all. A fingerprint, etag or
  // settingsVersion that a method carries is a token without saying so, over the `fields` of those methods.
  std::map<std::string, std::vector<std::string>> tokens;

  // Sees the body of a create or an update as it came, envelope and all, before anything else does.
  Verdict (*rewrite)(Request&) = nullptr;
  // The id of a new resource that came with none. For `server_id` the default counts from 1 within the parent.
  std::string (*make_id)(const Subject&) = nullptr;
  // Before a create, a move into the parent, or a listing of it.
  Verdict (*check_parent)(const Subject&) = nullptr;
  // Adds the server's own values to what a create or an update is about to store. In its absence they are made up.
  void (*complete)(const Subject&, json::object& after) = nullptr;
  Verdict (*check_write)(const Subject&, const json::object& after) = nullptr;
  // What a create or an update does to other resources. It runs just before `after` is stored.
  void (*on_write)(const Subject&, const json::object& after) = nullptr;
  Verdict (*check_delete)(const Subject&) = nullptr;
  // What a delete does to other resources.
  void (*on_delete)(const Subject&) = nullptr;
  // Adds to an answer what is not stored.
  void (*present)(Store&, json::object& shown, bool answers_update) = nullptr;
  // The same, for a rule that needs the name or the request. It also sees each item of a listing.
  void (*show)(const Subject&, json::object& shown) = nullptr;

  // How the resource looks while an operation on it runs: PENDING_CREATE, STOPPING. With this hook, a resource exists
  // from the start of its create. What the hook changes is undone before the write is carried out.
  void (*while_running)(const Subject&, json::object& meanwhile) = nullptr;
  // After an operation has had its effect, or has failed with `error`.
  void (*on_end)(const Subject&, const Error* error) = nullptr;

  // By the label of one of `api.calls`; or "get", "list", "create", "update" or "delete", to replace that method. What
  // it returns is the answer, unless an operation is. A labelled call takes any query and any body. Before its handler
  // runs, it has had 404 if the {id} in its path is absent, and its `carry` has been checked.
  using Handler = Answer (*)(const Subject&);
  std::map<std::string, Handler, std::less<>> methods;

  // POST {name}:VERB. It returns the name of the resource that it acted on, which is then the answer.
  using Verb = Result<std::string> (*)(const Subject&, const json::object& body);
  std::map<std::string, Verb> verbs;
};

// What rules can ask of the generic part.

bool exists(const Subject& subject);
// The same call about another resource, which need not exist. The type must be served, and the name fit it.
Subject other(const Subject& subject, std::string_view type, const std::string& name);
bool serves(const Subject& subject, std::string_view type);

// The standard method that a handler replaces, with this in place of `request.body`.
Answer standard(const Subject& subject, json::object body);
// Creates the subject from this body, with every check and hook.
Answer insert(const Subject& subject, json::object body);
// Stores `after` as the subject, with defaults, `complete`, `check_write`, new tokens and `on_write`. It may change
// what is immutable or output-only.
Answer save(const Subject& subject, json::object after);
// Merges `patch` into the subject or makes the subject from it, like a change by hand: with no check.
json::object amend(const Subject& subject, json::object patch);
// Deletes the subject with no check, and with it its policy and whatever has it as `parent`.
void erase(const Subject& subject);

// Checks a piece of a body against the fields of the object at `path` ("" for the resource), and respells its values.
Verdict decode_at(const Subject& subject, std::string_view path, json::object& piece);
// Refuses a token that is not the subject's own at `path`, as its service would.
Verdict check_token(const Subject& subject, std::string_view path, const json::value* sent);
// Gives the token at `path` its next value.
void renew_token(const Subject& subject, json::object& after, std::string_view path);
// Compute's full URL for a link that starts with "https:", "projects/", or a scope within the subject's project.
std::string full_link(const Subject& subject, std::string_view link);

inline std::string link_key(std::string_view path, std::string_view value) {
  return std::string(path).append("=").append(value);
}

// By the kind's type, as Store has it.
using RuleBook = std::map<std::string_view, Rules>;

RuleBook bigtable_rules();
RuleBook compute_rules();
RuleBook container_rules();
RuleBook data_rules();
RuleBook instance_rules();
RuleBook networking_rules();
RuleBook pubsub_rules();
RuleBook reservation_rules();
RuleBook resources_rules();
RuleBook sql_rules();
RuleBook storage_rules();

}  // namespace kedge::sandbox

#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/core/decide.h"
#include "reconcilers/core/diff.h"
#include "reconcilers/core/locate.h"
#include "reconcilers/core/outcome.h"
#include "reconcilers/schema/manifest.h"

// The code of a kind, for what its file cannot say. Like `decide`, of which it is a part, it is pure.
namespace kedge {

// What a kind's code may know of the decision in hand.
struct Context {
  const World& world;
  const Object& object;
  const Kind& kind;
  const Policy& policy;
  const Outcome& last;      // of the last write
  std::uint64_t asked_seq;  // the last change by a person that bears on the object
  ProjectNumbers& numbers;

  Identity identity;
  json::object desired;  // {metadata: {labels}, spec}, resolved. Empty while deleting, or if it cannot be resolved.

  // Both are journaled with the decision. To decide again from them must give the same again.
  json::object notes;
  Paths obligations;

  bool is_buried = false;  // The look found its tombstone.

  const pb::Intent& last_intent() const { return object.state.write().intent(); }
  // Whether that annotation of Config Connector's is "true": "allow-stopping-for-update".
  bool directs(std::string_view annotation) const;
};

struct Request;

using Intents = std::vector<pb::Intent>;
// The writes that would follow if all went well. Only the first is sent, and then all is read and decided again.
using Writes = std::expected<Intents, Obstacle>;

// Each method does what the generic reconciler would, so an override usually calls it.
class Family {
 public:
  virtual ~Family() = default;

  // Checks a manifest that has passed its kind's file. Its references are not resolved, nor its secrets sealed.
  virtual void check(const json::object& /*manifest*/, Problems& /*problems*/) const {}

  // A kind with no resource decides alone, in place of the generic reconciler.
  virtual std::optional<Decision> decide(const World& /*world*/, const Object& /*object*/,
                                         std::int64_t /*now_ms*/) const {
    return std::nullopt;
  }
  // The keys and claims that it refers to besides those of its file's references, and the claims by which others refer
  // to it along with its like.
  virtual std::vector<std::string> references(const Object& /*object*/) const { return {}; }
  virtual std::vector<std::string> shared_claims(const Object& /*object*/) const { return {}; }

  // Changes a copy of the spec before its references and secrets are resolved.
  virtual void rewrite(json::object& /*spec*/) const {}

  // Reads the resource. With `look.fetch` it can read more, and add that to `look.sighting.resource`.
  virtual void look(Context& context, const Search& search, Look& look) const;

  // Adds the views to a resource that was read, and takes them back into the API's fields of one that is to be sent.
  virtual void to_view(const Context& context, json::object& resource) const;
  virtual void to_api(const Context& context, json::object& resource) const;

  // Brings what is desired into one spelling just before the diff. `live` has its views, and is null for a create.
  // The ownership may be changed too, to ignore a field in some states.
  virtual void prepare(const Context& /*context*/, const json::object* /*live*/, json::object& /*desired*/,
                       Ownership& /*ownership*/) const {}
  // Has the last word on the diff: it may drop differences, refuse them, or give them a harm.
  virtual void judge(const Context& /*context*/, const json::object* /*live*/, Diff& /*diff*/) const {}

  // The first intent is the create.
  virtual Writes create(Context& context, const Diff& diff) const;
  // The diff has differences, and none is refused.
  virtual Writes update(Context& context, const json::object& live, const Diff& diff) const;
  // Has the last word on each call of the generic update.
  virtual pb::Intent finish(const Context& context, const Diff& diff, Request& request) const;
  // No intent at all lets the object go, and leaves the resource as it is.
  virtual Writes remove(Context& context, const json::object& live) const;

  // Called while the resource exists and there are obligations, before any update and whatever stands in the way of
  // one. It erases those that are met, and gives the writes for those that are due. `diff` is null if no update can be
  // sent now. The object is not ready while one remains.
  virtual Intents oblige(Context& /*context*/, const json::object& /*live*/, const Diff* /*diff*/) const { return {}; }

  // Whether the manifest's own fields say that the resource is to outlive the object.
  virtual bool abandons(const Object& object) const;

  // Adds the status fields that are `by_code`.
  virtual void status(const Context& /*context*/, const json::object& /*live*/, json::object& /*fields*/) const {}
  // The keys of Crossplane's connection secret, but for the password.
  virtual json::object connection(const Context& /*context*/, const json::object& /*live*/) const { return {}; }
};

// The generic one if the kind's file names no code; null if it names some that kedge lacks.
const Family* family_of(const Kind& kind);

// `validate`, and then the check of the kind's own code.
std::optional<Manifest> check_manifest(json::value document, std::string_view default_namespace, const Catalog& catalog,
                                       Problems& problems);

// The reads of a look, with the views added to what they found.
Sighting sight(const Family& family, Context& context, const Search& search);
// The diff of what is desired, as the kind's code has it. `live` is null for a create.
Diff compare(const Context& context, json::object desired, const json::object* live, Ownership ownership);
// Of what is desired; it is made if there is none.
json::object& spec_in(json::object& desired);
// A resource with views, as it is sent.
json::object in_api_form(const Context& context, json::object resource);

// Each folder of code gives its families by the names that kind files have for them, or null.
const Family* bigtable_family(std::string_view code);
const Family* compute_family(std::string_view code);
const Family* container_family(std::string_view code);
const Family* data_family(std::string_view code);
const Family* iam_family(std::string_view code);
const Family* instance_family(std::string_view code);
const Family* networking_family(std::string_view code);
const Family* postgres_family(std::string_view code);
const Family* resources_family(std::string_view code);
const Family* sql_family(std::string_view code);
const Family* storage_family(std::string_view code);

}  // namespace kedge

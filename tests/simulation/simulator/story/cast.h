#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reconcilers/schema/path.h"
#include "tests/simulation/simulator/stage.h"
#include "tests/simulation/simulator/story/hints.h"

// What a story knows: what people have asked for, and what the cloud holds.
namespace kedge::simulator {

inline constexpr std::string_view kStoryProject = "demo";
inline constexpr std::string_view kAllowStopping = "cnrm.cloud.google.com/allow-stopping-for-update";

namespace invariant {
inline constexpr std::string_view kCreatedOnce = "created once";
inline constexpr std::string_view kBoughtOnce = "bought once";
inline constexpr std::string_view kDeletedForCause = "deleted for cause";
inline constexpr std::string_view kDestroyedWithConsent = "destroyed with consent";
inline constexpr std::string_view kStoppedWithConsent = "stopped with consent";
inline constexpr std::string_view kWrittenAsAsked = "written as asked";
inline constexpr std::string_view kFieldsSurvive = "others' fields survive";
inline constexpr std::string_view kGrantsSurvive = "others' grants survive";
inline constexpr std::string_view kConverges = "converges";
inline constexpr std::string_view kCleared = "removed fields are cleared";
inline constexpr std::string_view kRestarted = "stopped VMs run again";
inline constexpr std::string_view kWaitsForCause = "waits for cause";
inline constexpr std::string_view kDeletedIsGone = "deleted is gone";
inline constexpr std::string_view kAbandonedStays = "abandoned stays";
inline constexpr std::string_view kRests = "rests";
}  // namespace invariant

// One value that a manifest asks of its resource.
struct Demand {
  const Field* field = nullptr;  // null if no field of the manifest stands for it
  Path place;                    // in the resource, as `view_of` gives it
  json::value value;
  bool stays = false;       // when the manifest drops it
  bool is_item = false;     // It is the key of an item in a keyed list, and so stands for the item.
  bool is_loose = true;     // It can be set whatever its neighbours hold.
  std::int64_t set_ms = 0;  // when it was set by hand
};
using Demands = std::map<std::string, Demand>;  // by place

// All that was ever asked for an object. A write may follow a manifest that has since been replaced, so whatever one
// of them allowed stays allowed.
struct Wishes {
  enum class Fate { kKept, kDeleted, kAbandoned };

  Key key;
  json::object manifest;
  Fate fate = Fate::kKept;
  std::vector<std::string> names;  // of its resource, with the present one last; several if it has been moved
  Demands demands;
  std::multimap<std::string, Demand> given;
  std::set<std::string> dropped;
  std::set<std::string> guarded;     // dropped items whose loss takes consent
  std::set<std::string> unhindered;  // items that a manifest named which waited for no consent
  std::set<std::string> consents;    // places
  std::set<std::string> grants;
  std::set<std::string> given_grants;
  bool may_stop = false;
};

// An object, and its resource.
struct Thing {
  const Kind* kind = nullptr;
  const Variant* variant = nullptr;
  std::size_t number = 0;
  std::string id;
  Wishes wishes;
  std::vector<Thing*> targets;     // all that it ever referred to
  std::set<std::string> borrowed;  // keys of its lists that other objects depend on

  std::optional<json::object> view;  // of its resource, if there is one
  Demands foreign;                   // what others have set, and no manifest names
  std::set<std::string> touched;     // places that were ever set by hand
  bool may_create = true;
  bool has_vanished = false;
  bool is_adopted = false;  // Its resource is older than the object, which may never have taken it over.
  bool is_renamed = false;
  bool is_stopped_by_kedge = false;

  bool is_kept() const { return wishes.fate == Wishes::Fate::kKept; }
  const std::string& name() const { return wishes.names.back(); }
  std::string title() const { return wishes.key.title(); }
};

// A grant reads "ROLE MEMBER", or "ROLE MEMBER TITLE" with a condition.
struct PolicyRecord {
  std::set<std::string> held;
  std::set<std::string> foreign;
  std::set<std::string> droppable;
  bool was_ruled = false;  // by an IAMPolicy, which removes what nobody wants
};

struct Cast {
  Stage& stage;
  Catalog catalog;                 // The stage's is made anew at each start of kedge.
  std::vector<const Kind*> kinds;  // to draw from; the story begins with the first
  std::deque<Thing> things;        // Each comes after those that it refers to.
  std::size_t last_number = 0;
  std::map<std::string, std::string> secrets;  // the value of each Secret
  std::vector<std::string> secret_values;
  std::map<std::string, json::object, std::less<>> resources;  // as they are stored, by "HOST/NAME"
  std::map<std::string, PolicyRecord> policies;                // by the name of their resource

  Thing* named(std::string_view object_name);
  // With those that refer to it at any remove, in order.
  std::vector<Thing*> with_dependents(Thing& thing);
  const json::object* resource(const Kind& kind, std::string_view name) const;

  // A control route of the sandbox, about a resource of the kind's service.
  void by_hand(const Kind* kind, const std::string& method, const std::string& name, const json::object& body = {});
  // Lets the operations that are due have their effect.
  void catch_up();

  // The message of the object's status, or nothing if it is ready.
  std::optional<std::string> complaint(const Thing& thing);
  // Counts the invariant, and fails the run unless it holds.
  void check(std::string_view name, bool holds, const std::string& what);
};

const json::value* annotation_of(const json::object& manifest, std::string_view key);
void annotate(json::object& manifest, std::string_view key, std::string_view value);

}  // namespace kedge::simulator

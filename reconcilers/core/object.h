#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/core/state.h"
#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/key.h"

namespace kedge {

// All that a decision may look at, besides the time.
struct World {
  const State& state;
  const Catalog& catalog;
  const pb::Settings& settings;
};

// An object with its manifest loaded.
struct Object {
  SharedObject shared = std::make_shared<const pb::ObjectState>();
  const pb::ObjectState& state = *shared;
  Key key;
  const Kind* kind = nullptr;  // null for a Namespace or a Secret
  SharedBody body = std::make_shared<const json::object>();
  const json::object& manifest = *body;

  std::string annotation(std::string_view name) const;
};

Object load_object(const World& world, SharedObject state);
Object load_object(const World& world, pb::ObjectState state);
std::optional<Object> load_object(const World& world, std::string_view key);

inline bool is_deleting(const pb::ObjectState& object) { return object.deleted_ms() != 0; }

// Whether its resource's name can no longer follow the manifest.
bool is_pinned(const pb::ObjectState& object);

// Where its calls to that kind's API go: to the kind's own version, unless it names or still owns a field of another.
std::string_view base_path_of(const Kind& kind, const Object& object);

enum class Mode { kEnforce, kAdopt, kObserve, kPaused };

// What the annotations of an object and its Namespace, and the settings, say about how to treat it.
struct Policy {
  Mode mode = Mode::kEnforce;
  bool keep_on_remove = false;
  bool abandon = false;
  std::int64_t resync_ms = 0;
  std::string project;  // unless the spec names one; may be empty
  std::string recreate;
  std::vector<std::string> ignored;
  std::vector<std::string> may_destroy;
  std::uint64_t namespace_seq = 0;  // when the Namespace was last applied
};

Policy policy_of(const World& world, const Object& object);

// Empty unless the object is one of Crossplane's.
std::string provider_config_key(const Object& object);

// The objects that this one refers to, and those that refer to it, whether by name or by `external`.
std::vector<std::string> referred_to_by(const State& state, const pb::ObjectState& object);
std::vector<std::string> referrers_of(const State& state, const pb::ObjectState& object);

// Whether a chain of references leads from one object to the other.
bool leads_to(const State& state, const std::string& from, const std::string& to);

}  // namespace kedge

#pragma once

#include <expected>
#include <optional>
#include <vector>

#include "reconcilers/core/family.h"

// From a VM's differences to the calls that make them up.
namespace kedge::instance {

struct Calls {
  Intents any_time;
  Intents while_stopped;
  std::vector<Difference> need_stop;
  std::optional<Difference> power;  // in desiredStatus
};

std::expected<Calls, Obstacle> calls_for(const Context& context, const json::object& live, const Diff& diff);

// An interface is changed part by part, so the one difference of the list is replaced by those of its parts.
void itemise_interfaces(const Context& context, const json::object& live, Diff& diff);

// The item of attachedDisk in which a path lies, or null.
const json::object* attached_disk_at(const json::object& resource, std::string_view path);

// One of the kind's own calls. `witness` is the field or view that it changes.
struct OwnCall {
  std::string_view label;
  std::string_view witness;
  Parameters query;
  std::optional<json::object> body;
  std::vector<Difference> differences;
};
pb::Intent intent_for_call(const Context& context, const json::object& live, OwnCall call);

}  // namespace kedge::instance

#include "reconcilers/core/ownership.h"

#include <algorithm>

#include "reconcilers/core/resolve.h"

namespace kedge {

Ownership ownership_of(const pb::ObjectState& object, const pb::Findings& findings, const Policy& policy) {
  Ownership ownership{
      .ignored = policy.ignored, .keep_on_remove = policy.keep_on_remove, .imported = findings.imported()};
  if (object.rebase_seq() <= findings.applied_seq())
    ownership.owned = {findings.owned().begin(), findings.owned().end()};
  for (const auto& value : findings.values()) ownership.values[value.path()] = value.json();
  return ownership;
}

void keep_ownership(pb::Findings& findings, const Paths& owned, const Values& values) {
  findings.mutable_owned()->Assign(owned.begin(), owned.end());
  findings.clear_values();
  for (const auto& [path, json] : values) {
    auto& value = *findings.add_values();
    value.set_path(path);
    value.set_json(json);
  }
}

Search search_for(const Kind& kind, const Identity* pinned, const Identity& wanted, const json::object& resource) {
  Search search{.unique = unique_values(kind, resource)};
  const auto& id = wanted.parameters.at("id");
  // The manifest may name the id where a create has not told it.
  const bool holds = pinned && pinned->parameters.at("id") != kUnknownId &&
                     (!kind.api().server_id() || id == kUnknownId || id == pinned->parameters.at("id"));
  if (holds && needs_move(kind, *pinned, wanted)) {
    auto parameters = wanted.parameters;
    parameters["id"] = pinned->parameters.at("id");
    search.places.push_back(Identity::of(kind, std::move(parameters)));
  }
  search.places.push_back(holds ? *pinned : wanted);
  return search;
}

std::optional<Diff> diff_under(const Context& context, const std::string& manifest_hash, const json::object& live,
                               const Ownership& ownership) {
  auto state = context.object.state;
  state.set_manifest(manifest_hash);
  const auto object = load_object(context.world, std::move(state));
  auto resolved = resolve(context.world, object, context.identity);
  if (!resolved || resolved->pending) return std::nullopt;
  ProjectNumbers numbers(context.world.state, object.state);
  const Context other{context.world,
                      object,
                      context.kind,
                      context.policy,
                      context.last,
                      context.asked_seq,
                      numbers,
                      context.identity,
                      std::move(resolved->desired),
                      context.notes,
                      context.obligations};
  return compare(other, other.desired, &live, ownership);
}

bool has_change(const Diff& diff, const pb::Change& change) {
  return std::ranges::any_of(diff.differences, [&](const Difference& other) {
    return other.change.path() == change.path() && other.change.to() == change.to();
  });
}

}  // namespace kedge

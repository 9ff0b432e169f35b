#pragma once

#include <expected>
#include <string>
#include <vector>

#include "reconcilers/core/identity.h"

// From a resource back to a manifest: a kind's mapping, the other way round. All in this folder is pure.
namespace kedge {

struct LiveResource {
  const Kind* kind = nullptr;
  Identity identity;
  json::object resource;  // with its views
};

struct Reversed {
  // Its name is a stand-in, it gives the resource's id, and its references are by `external`.
  json::object manifest;
  std::vector<std::string> left_out;  // fields whose values no manifest could give, each with the reason
};

// A manifest that is valid, and in which the diff finds nothing to change. The error says why there is none.
std::expected<Reversed, std::string> reverse(const Catalog& catalog, const LiveResource& live);

// What every exported manifest begins with. To delete its object leaves the resource alone.
json::object bare_manifest(const Kind& kind, const std::string& name, const std::string& project);

// The spec fields that a plain read does not give: secrets, what is only ever sent, and those of a beta API.
std::vector<const Field*> unreadable_fields(const Kind& kind);

}  // namespace kedge

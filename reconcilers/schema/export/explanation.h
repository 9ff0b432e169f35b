#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/export/facts.h"
#include "reconcilers/schema/model/crd.h"

namespace kedge {

// All that is known of a kind, or of one of its fields, with those within it.
struct Explanation {
  std::string name;
  std::string path;  // "spec.settings.tier"; "" for the kind itself
  std::string type;  // "list of string", "reference"
  bool required = false;
  Facts facts;
  std::string api_field;

  struct Call {
    std::string purpose;  // "create"
    std::string line;     // "PUT https://pubsub.googleapis.com/v1/{name}"
  };
  std::vector<Call> calls;

  std::vector<Explanation> fields;
};

// `kind` is the one that the CRD was made of, or null.
Explanation explain(const Crd& crd, const Kind* kind);

// The path may leave out "spec.", and may have a list's index or a map's key in brackets.
std::expected<const Explanation*, std::string> find_explanation(const Explanation& kind, std::string_view path);

// What becomes of the field's value when a manifest drops it: "cleared", "reset", "kept", or "".
std::string removal_of(const Explanation& field);

// With one level of fields.
json::object to_json(const Explanation& explanation);

}  // namespace kedge

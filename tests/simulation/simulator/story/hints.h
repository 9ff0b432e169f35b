#pragma once

#include <map>
#include <string>
#include <vector>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

// What a kind file cannot say about a valid manifest, from the files in tests/simulation/hints.
namespace kedge::simulator {

struct Hint {
  json::array values;   // To choose from; for a keyed list, its items. In them, {n} is a number of the object's own.
  std::string target;   // For a reference: the variant that it needs.
  std::string borrows;  // The value is a key in this list of the parent's spec, and the parent then keeps that item.
  bool is_given = false;
  bool never = false;
  bool always = false;
  bool is_fixed = false;   // It stays as the first manifest has it.
  bool ascends = false;    // It only goes on to later `values`.
  bool stays = false;      // The cloud keeps it when the manifest drops it.
  bool is_hidden = false;  // The resource does not show it.
  bool is_tied = false;    // The API takes it only along with a field that manifests lack.
};

struct Variant {
  std::string name;
  std::size_t weight = 1;  // how often it is drawn
  std::map<std::string, Hint, std::less<>> fields;
  json::object annotations;
  json::object unlock;  // A change by hand that lets a delete go through.

  const Hint& of(const Field& field) const;
};

// At least one.
const std::vector<Variant>& variants_of(const Kind& kind);

}  // namespace kedge::simulator

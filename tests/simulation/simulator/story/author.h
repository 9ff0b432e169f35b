#pragma once

#include "tests/simulation/simulator/story/cast.h"
#include "tests/simulation/simulator/story/dice.h"

namespace kedge::simulator {

// Writes manifests at random, from the kind files and the hints.
class Author {
 public:
  enum class Edit {
    kChange,
    kRemove,
    kForbidden,  // a change to what is immutable
  };

  Author(Cast& cast, StoryDice& dice) : cast_(cast), dice_(dice) {}

  // Adds a thing to the cast, after any new ones that it refers to. None of them has been applied.
  Thing& invent(const Kind& kind, std::string_view variant = {});
  // Makes one edit in the manifest, if it finds one to make.
  bool edit(Thing& thing, json::object& manifest, Edit edit);
  // Puts one new item in place of those of a keyed list.
  bool replace_items(Thing& thing, json::object& manifest, const Field& list);
  // A kept thing of the kind, from before `thing` in the cast. Null if there is none.
  Thing* find_target(const Thing& thing, std::string_view kind, std::string_view variant = {});
  std::string new_secret_value();

  // The Secrets that it has referred to, and which have yet to be applied.
  std::vector<std::string> secrets;

 private:
  bool can_draw(const Field& field, const json::object& siblings, const Field& parent, const Thing& thing) const;
  json::object draw_object(const Field& field, Thing& thing, json::object object = {});
  std::optional<json::value> draw(const Field& field, Thing& thing);
  std::optional<json::value> draw_one(const Field& field, Thing& thing);
  std::optional<json::value> draw_reference(const Field& field, Thing& thing);
  json::value draw_secret(const Field& field);
  json::value draw_scalar(const Field& field);
  json::value borrow(const Hint& hint, Thing& thing);
  bool add_item(const Field& list, json::array& items, Thing& thing);

  bool edit_object(const Field& field, json::object& object, Thing& thing, Edit edit);
  bool edit_field(const Field& field, json::object& object, Thing& thing, Edit edit);
  bool edit_items(const Field& list, json::array& items, Thing& thing, Edit edit);

  Cast& cast_;
  StoryDice& dice_;
  bool is_editing_ = false;
};

// The name of the resource that the thing's manifest stands for. It has "-" for an id that the server picks.
std::string resource_name_of(Cast& cast, const Thing& thing);

}  // namespace kedge::simulator

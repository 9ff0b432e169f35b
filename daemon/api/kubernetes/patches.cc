#include "daemon/api/kubernetes/patches.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

using Patched = std::expected<void, std::string>;

// A place that a JSON pointer names, whether or not it holds anything.
struct Place {
  json::value* parent = nullptr;
  std::string token;

  // In a list, with `beyond` places after its last item.
  std::optional<std::size_t> index(std::size_t beyond) const {
    const auto size = parent->get_array().size();
    const auto number = token == "-" ? static_cast<std::int64_t>(size) : parse_integer(token).value_or(-1);
    const bool is_plain = token == "-" || token == std::to_string(number);
    if (!is_plain || number < 0 || static_cast<std::size_t>(number) >= size + beyond) return std::nullopt;
    return static_cast<std::size_t>(number);
  }

  json::value* value() const {
    if (!parent || !parent->is_structured()) return nullptr;
    if (parent->is_object()) return parent->get_object().if_contains(token);
    const auto at = index(0);
    return at ? &parent->get_array()[*at] : nullptr;
  }

  bool add(json::value added) const {
    if (!parent || !parent->is_structured()) return false;
    if (parent->is_object()) {
      parent->get_object()[token] = std::move(added);
      return true;
    }
    const auto at = index(1);
    if (at) parent->get_array().insert(parent->get_array().begin() + *at, std::move(added));
    return at.has_value();
  }

  // It must hold a value.
  void remove() const {
    if (parent->is_object()) {
      parent->get_object().erase(token);
    } else {
      parent->get_array().erase(value());
    }
  }
};

// `holder` has the document under the key "", so that the whole has a place too.
Place place_of(json::value& holder, std::string_view pointer) {
  if (!pointer.empty() && !pointer.starts_with('/')) return {};
  Place place{&holder};
  while (!pointer.empty() && place.parent) {
    place = {place.value()};
    for (pointer.remove_prefix(1); !pointer.empty() && pointer.front() != '/';) {
      const bool is_escape = pointer.starts_with("~0") || pointer.starts_with("~1");
      place.token += pointer.starts_with("~1") ? '/' : pointer.front();
      pointer.remove_prefix(is_escape ? 2 : 1);
    }
  }
  return place;
}

std::size_t depth_of(const json::value& value) {
  std::size_t depth = 0;
  for (const auto& item : array_of(&value)) depth = std::max(depth, 1 + depth_of(item));
  for (const auto& pair : object_of(&value)) depth = std::max(depth, 1 + depth_of(pair.value()));
  return depth;
}

Patched perform(json::value& holder, const json::object& operation, std::size_t& copied_bytes) {
  const auto verb = text_at(operation, "op");
  const bool has_source = verb == "move" || verb == "copy";
  const auto has_text = [&](std::string_view key) { return find(operation, key) && find(operation, key)->is_string(); };
  if (!has_source && verb != "add" && verb != "remove" && verb != "replace" && verb != "test")
    return std::unexpected("op must be add, remove, replace, move, copy or test");
  if (!has_text("path") || (has_source ? !has_text("from") : verb != "remove" && !operation.contains("value")))
    return std::unexpected("it lacks its path, its value or its from");
  const auto path = text_at(operation, "path");
  const auto from = has_source ? text_at(operation, "from") : path;
  const auto source = place_of(holder, from);
  const auto* found = source.value();
  if (!found && verb != "add") return std::unexpected(fmt::format("there is nothing at {}", quote(from)));
  if (verb == "test") {
    if (*found == operation.at("value")) return {};
    return std::unexpected(fmt::format("{} has another value", quote(path)));
  }
  json::value value;
  if (verb != "remove") value = has_source ? *found : operation.at("value");
  // Each copy could double the object, or its depth.
  if (has_source) copied_bytes += to_text(value).size();
  if (copied_bytes > limits::kObjectBytes ||
      depth_of(value) + static_cast<std::size_t>(std::ranges::count(path, '/')) > limits::kNesting)
    return std::unexpected("it would make the object too large or too deep");
  if (verb == "move" && path.starts_with(from + "/")) return std::unexpected("a value cannot move into itself");
  if (verb != "add" && verb != "copy") source.remove();
  if (verb == "remove" || place_of(holder, path).add(std::move(value))) return {};
  return std::unexpected(fmt::format("there is nothing to hold {}", quote(path)));
}

// Makes the merge patch remove all that it does not give.
void replace_all(const json::object& target, json::object& patch) {
  for (const auto& pair : target) {
    if (auto& given = patch[pair.key()]; given.is_object()) replace_all(object_of(&pair.value()), given.get_object());
  }
}

}  // namespace

void merge_patch(json::object& target, const json::object& patch) {
  for (const auto& pair : patch) {
    if (pair.value().is_null()) {
      target.erase(pair.key());
    } else if (auto& slot = target[pair.key()]; pair.value().is_object()) {
      merge_patch(slot.is_object() ? slot.get_object() : slot.emplace_object(), pair.value().get_object());
    } else {
      slot = pair.value();
    }
  }
}

std::expected<json::object, std::string> without_directives(const json::object& target, const json::object& patch) {
  json::object plain;
  for (const auto& pair : patch) {
    const auto key = pair.key();
    if (key.starts_with("$setElementOrder/") || key.starts_with("$deleteFromPrimitiveList/")) continue;
    if (key == "$patch" && (pair.value() == "replace" || pair.value() == "merge")) continue;
    if (key.starts_with('$')) return std::unexpected(fmt::format("kedge does not support {} here", quote(key)));
    if (text_in(&pair.value(), "$patch") == "delete") {
      plain[key] = nullptr;
    } else if (pair.value().is_object()) {
      auto inner = without_directives(object_of(target.if_contains(key)), pair.value().get_object());
      if (!inner) return inner;
      plain[key] = std::move(*inner);
    } else {
      plain[key] = pair.value();
    }
  }
  if (text_at(patch, "$patch") == "replace") replace_all(target, plain);
  return plain;
}

std::expected<json::object, std::string> json_patched(json::object target, const json::array& operations) {
  if (operations.size() > limits::kPatchOperations)
    return std::unexpected(fmt::format("a patch holds at most {} operations", limits::kPatchOperations));
  json::value holder;
  holder.emplace_object()[""] = std::move(target);
  std::size_t copied_bytes = 0;
  for (std::size_t i = 0; i < operations.size(); ++i) {
    if (const auto done = perform(holder, object_of(&operations[i]), copied_bytes); !done)
      return std::unexpected(fmt::format("operation {} of the patch failed: {}", i + 1, done.error()));
  }
  auto& patched = holder.get_object()[""];
  if (!patched.is_object()) return std::unexpected("the patch leaves no object");
  return std::move(patched.get_object());
}

}  // namespace kedge::kubernetes

#include "tests/simulation/simulator/story/cast.h"

#include <fmt/format.h>

#include <algorithm>

namespace kedge::simulator {

Thing* Cast::named(std::string_view object_name) {
  const auto found = std::ranges::find(things, object_name, [](const Thing& thing) { return thing.wishes.key.name; });
  return found == things.end() ? nullptr : &*found;
}

std::vector<Thing*> Cast::with_dependents(Thing& thing) {
  std::vector<Thing*> all = {&thing};
  for (auto& other : things) {
    if (std::ranges::find_first_of(other.targets, all) != other.targets.end()) all.push_back(&other);
  }
  return all;
}

const json::object* Cast::resource(const Kind& kind, std::string_view name) const {
  const auto found = resources.find(fmt::format("{}/{}", kind.api().host(), name));
  return found == resources.end() ? nullptr : &found->second;
}

void Cast::by_hand(const Kind* kind, const std::string& method, const std::string& name, const json::object& body) {
  const auto text = body.empty() ? "" : to_text(body);
  stage.note(fmt::format("by hand: {} {} {}", method, name, text));
  const auto url = fmt::format("https://{}/sandbox/resources/{}", kind ? kind->api().host() : "sandbox", name);
  stage.cloud().handle({.method = method, .url = url, .body = text});
}

void Cast::catch_up() { stage.cloud().handle({.method = "PATCH", .url = "https://sandbox/sandbox/settings"}); }

std::optional<std::string> Cast::complaint(const Thing& thing) {
  const auto object = stage.get(thing.wishes.key);
  if (!object) return "there is no such object";
  for (const auto& item : array_of(find(*object, "status.conditions"))) {
    const auto& condition = item.as_object();
    if (text_at(condition, "status") != "True")
      return fmt::format("{}: {}", text_at(condition, "reason"), text_at(condition, "message"));
  }
  const auto* observed = find(*object, "status.observedGeneration");
  if (!observed || *observed != *find(*object, "metadata.generation")) return "its status is about an earlier manifest";
  return std::nullopt;
}

void Cast::check(std::string_view name, bool holds, const std::string& what) {
  stage.count("invariant", name);
  if (!holds) stage.violate(name, what);
}

const json::value* annotation_of(const json::object& manifest, std::string_view key) {
  return member(find(manifest, "metadata.annotations"), key);
}

void annotate(json::object& manifest, std::string_view key, std::string_view value) {
  auto& annotations = manifest.at("metadata").at("annotations").as_object();
  if (value.empty()) {
    annotations.erase(key);
  } else {
    annotations[key] = value;
  }
}

}  // namespace kedge::simulator

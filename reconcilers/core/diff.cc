#include "reconcilers/core/diff.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/scalar_rules.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Where the walk stands in the resource, or in one item of a list.
struct Place {
  const json::object* live;
  json::object* target;
  std::vector<std::string> at;
  std::string path;  // in the manifest
  std::string api_field;
  const std::set<std::string>* named = nullptr;  // the API fields beside it that the manifest gives
  bool is_within = false;                        // `api_field` has ended at a list or a map.
  bool fresh = false;                            // It is being made, so all that the manifest names is sent.
  bool owns_all = false;                         // It lies in a list that is replaced as a whole.
  bool lets_go = false;

  const json::value* value() const { return find(*live, at); }
};

bool is_object(const Field& field) { return field.api->type() == pb::ApiField::OBJECT && !field.spec->free(); }

// Marks of other reconcilers, which they need if the user goes back to them.
bool is_foreign_label(std::string_view key) { return key == "managed-by-cnrm" || key.starts_with("crossplane-"); }

json::value shown_desired(const Field& field, const json::value* desired) {
  if (!desired) return nullptr;
  if (field.is_sensitive()) return json::string(kSensitive);
  auto shown = *desired;
  if (auto* items = shown.if_array()) {
    for (auto& item : *items) item = shown_desired(field, &item);
  } else if (auto* object = shown.if_object()) {
    for (auto& pair : *object) {
      if (const auto* child = field.child(pair.key())) pair.value() = shown_desired(*child, &pair.value());
    }
  }
  return shown;
}

class Differ {
 public:
  Differ(const Identity& identity, const json::object* live, const Ownership& ownership, ProjectNumbers& numbers)
      : identity_(identity), live_(live), ownership_(ownership), numbers_(numbers) {}

  void fields(const Field& parent, const json::value* desired, const Place& place) {
    std::set<std::string> named;
    for (const auto& field : parent.fields) {
      if (field.api && member(desired, field.name())) named.insert(field.api->name());
    }
    for (const auto& field : parent.fields) {
      if ((!field.api && !field.is_group()) || field.is_own) continue;
      const auto* given = member(desired, field.name());
      // Of several ways to give one API field, the one in use speaks for it.
      const auto speaks = [&](const Field& other) {
        return !other.is_own && other.api_path == field.api_path && member(desired, other.name()) != nullptr;
      };
      if (!given && field.api && std::ranges::any_of(parent.fields, speaks)) continue;
      auto inner = place;
      inner.named = &named;
      if (field.from_top) inner.at.clear();
      inner.at.insert(inner.at.end(), field.api_path.begin(), field.api_path.end());
      inner.path = child_path(place.path, field.name());
      if (!place.is_within) inner.api_field = fmt::to_string(fmt::join(inner.at, "."));
      inner.is_within |= field.shape() != pb::ApiField::SINGLE;
      inner.lets_go |= field.spec->protects() || (field.api && (field.api->server_picks() || field.api->grows_only()));
      walk(field, given, inner);
    }
  }

  Diff result;

 private:
  void walk(const Field& field, const json::value* desired, const Place& place) {
    if (is_ignored(place)) return carry_values(place);
    if (field.spec->create_only() && !send_once(desired, place)) return;
    if (!desired && place.fresh && field.api && !field.spec->create_default().empty()) {
      put(*place.target, place.at, wire(field, *parse_json(field.spec->create_default())));
    } else if (field.is_group()) {
      fields(field, desired, place);
    } else if (field.shape() == pb::ApiField::MAP) {
      map(field, desired, place);
    } else if (field.is_list()) {
      field.key() ? keyed_list(field, desired, place) : list(field, desired, place);
    } else if (!is_object(field)) {
      scalar(field, desired, place);
    } else if (field.api->whole()) {
      whole(field, desired, place);
    } else {
      fields(field, desired, place);
      if (!object_of(find(*place.target, place.at)).empty()) return;
      if (desired && field.api->required()) return put(*place.target, place.at, json::object());
      erase(*place.target, place.at);
    }
  }

  void carry_values(const Place& place) {
    for (const auto& value : ownership_.values) {
      if (covers(place.path, value.first)) result.values.insert(value);
    }
  }

  // For a field that only a create carries. Returns whether this is that create.
  bool send_once(const json::value* desired, const Place& place) {
    const auto name = place.path + " at create";
    const auto value = to_hex(digest(desired ? canonical(*desired) : ""));
    if (place.fresh && desired) result.values[name] = value;
    if (const auto sent = ownership_.values.find(name); !place.fresh && sent != ownership_.values.end()) {
      result.values.insert(*sent);
      if (sent->second != value) result.spent.push_back(place.path);
    }
    return place.fresh;
  }

  json::value wire(const Field& field, const json::value& value) const {
    const auto text = text_of(&value);
    if (field.api->link().empty() || text.empty() || text.contains('/')) return to_wire(*field.api, value);
    auto parameters = identity_.parameters;
    if (const auto at = parameters.find("location"); at != parameters.end())
      parameters.try_emplace("region", region_of(at->second));
    parameters["value"] = text;
    return json::string(expand(field.api->link(), parameters));
  }

  // An ignored field is sent at create, and left alone from then on.
  bool is_ignored(const Place& place) const {
    return !place.fresh && std::ranges::count(ownership_.ignored, place.path) > 0;
  }

  // Whether a value that the manifest does not name must go.
  bool must_clear(const Field& field, const Place& place) const {
    if (place.fresh || place.lets_go || field.write_only || field.output_only || field.spec->no_repair()) return false;
    if (place.owns_all) return true;
    const auto shields = [&](const std::string& ignored) { return covers(place.path, ignored); };
    return !ownership_.keep_on_remove && ownership_.owned.contains(place.path) &&
           !(field.api->refilled() && ownership_.cleared.contains(place.path)) &&
           std::ranges::none_of(ownership_.ignored, shields);
  }

  Difference& note(const Field& field, const Place& place, const json::value& from, const json::value& to) {
    auto& difference = result.differences.emplace_back(Difference{.field = &field, .api_field = place.api_field});
    difference.change.set_path(place.path);
    difference.change.set_field(field.path);
    difference.change.set_from(to_text(from));
    difference.change.set_to(to_text(to));
    difference.change.set_harm(harm_of(field, from, to, live_ == nullptr));
    if (!place.fresh) difference.refusal = why_refused(field, from, to, *live_, identity_.parameters);
    return difference;
  }

  // The field stays ours until a read shows it cleared.
  void clear(const Field& field, const Place& place, const json::value& fallback) {
    result.owned.insert(place.path);
    note(field, place, shown_live(field, place.value()), fallback);
    fallback.is_null() ? erase(*place.target, place.at) : put(*place.target, place.at, fallback);
  }

  Difference& set(const Field& field, const json::value& desired, const Place& place) {
    for (const auto& sibling : field.api->voids()) {
      if (!place.named->contains(sibling)) displace(place, sibling);
    }
    if (auto sent = wire(field, desired); field.api->in_query()) {
      result.query[field.api->name()] = sent.is_string() ? text_of(&sent) : to_text(sent);
    } else if (sent.is_null()) {
      erase(*place.target, place.at);
    } else if (!field.output_only) {
      put(*place.target, place.at, std::move(sent));
    }
    return note(field, place, place.fresh ? json::value() : shown_live(field, place.value()),
                shown_desired(field, &desired));
  }

  void scalar(const Field& field, const json::value* desired, const Place& place) {
    if (!desired) {
      if (must_clear(field, place) && !same_value(field, nullptr, place.value(), numbers_)) {
        clear(field, place, default_of(*field.api));
      }
      return;
    }
    result.owned.insert(place.path);
    if (field.write_only || field.spec->no_repair()) return remembered(field, *desired, place);
    if (!place.fresh && is_satisfied(field, *desired, place)) return;
    set(field, *desired, place);
    if (!is_zero(*field.api, desired)) displace_rivals(field, place);
  }

  bool is_satisfied(const Field& field, const json::value& desired, const Place& place) {
    if (field.api->may_be_missing() && !place.value()) return true;
    if (field.api->server_picks() && is_zero(*field.api, &desired)) return true;
    if (same_value(field, &desired, place.value(), numbers_)) return true;
    const auto& twin = field.api->swaps_with();
    return !twin.empty() && place.value() && same_value(field, &desired, find(*live_, twin), numbers_);
  }

  // A field that is held against what was last written, not against a read.
  void remembered(const Field& field, const json::value& desired, const Place& place) {
    const auto value = to_text(meaning_of(*field.api, &desired));
    const auto last = ownership_.values.find(place.path);
    const bool is_new = last == ownership_.values.end();
    const bool holds = is_new ? ownership_.imported || (field.write_only && field.immutable) : last->second == value;
    if (!place.fresh && (holds || (!field.write_only && is_satisfied(field, desired, place)))) {
      result.values[place.path] = value;
      return;
    }
    auto before = place;
    json::object as_written;
    if (!is_new) result.values[place.path] = last->second;
    if (!is_new && field.write_only) {
      put(as_written, place.at, parse_json(last->second).value_or(json::value()));
      before.live = &as_written;
    }
    auto& difference = set(field, desired, before);
    difference.value = value;
    // The cloud may have come to its value by itself, and this would undo that without anyone's having asked.
    difference.needs_consent = is_new && !place.fresh && field.spec->no_repair();
  }

  static bool is_there(const pb::ApiField& api, const json::value* value) {
    if (!value || api.present_when().empty()) return value != nullptr;
    const auto* mark = member(value, api.present_when());
    return mark && *mark != json::value("") && *mark != json::value(json::array());
  }

  // Whether the manifest's object amounts to one that the API would keep.
  static bool asks_for(const Field& field, const json::value* desired) {
    if (!desired || field.api->present_when().empty()) return desired != nullptr;
    json::object marks;
    for (const auto& child : field.fields) {
      const auto* given = member(desired, child.name());
      if (given && child.api_path.size() == 1) marks[child.api_path.front()] = *given;
    }
    const json::value as_api = std::move(marks);
    return is_there(*field.api, &as_api);
  }

  void whole(const Field& field, const json::value* desired, const Place& place) {
    const auto fallback = field.shape() == pb::ApiField::SINGLE ? default_of(*field.api) : json::value();
    const bool is_live = !place.fresh && is_there(*field.api, place.value());
    if (desired) result.owned.insert(place.path);
    if (!asks_for(field, desired)) {
      if (is_live && (desired || must_clear(field, place)) && *place.value() != fallback) clear(field, place, fallback);
      return;
    }
    if (is_live) return fields(field, desired, place);
    if (!place.fresh && !fallback.is_null()) {
      json::object implied;
      put(implied, place.at, fallback);
      put(*place.target, place.at, fallback);
      auto inner = place;
      inner.live = &implied;
      return fields(field, desired, inner);
    }
    put(*place.target, place.at, json::object());
    make(field, *desired, place, place);
    displace_rivals(field, place);
  }

  // Fills a new object or item. `outer` is where it is added, and `inner` is its inside.
  void make(const Field& field, const json::value& desired, const Place& outer, Place inner) {
    const auto before = result.differences.size();
    inner.fresh = true;
    fields(field, &desired, inner);
    if (result.differences.size() == before || (field.immutable && !outer.fresh)) {
      result.differences.resize(before);
      note(field, outer, nullptr, shown_desired(field, &desired));
    }
  }

  void displace(const Place& place, const std::string& sibling) {
    auto at = place.at;
    at.back() = sibling;
    const auto* live = find(*place.live, at);
    // What the manifest has set there itself stays.
    if (const auto* target = find(*place.target, at); !live || !target || (*target != *live && !live->is_object()))
      return;
    erase(*place.target, at);
    if (!place.is_within) result.displaced.emplace(place.api_field, fmt::to_string(fmt::join(at, ".")));
  }

  void displace_rivals(const Field& field, const Place& place) {
    if (field.api->one_of().empty()) return;
    for (const auto& rival : *field.siblings) {
      auto at = place.at;
      at.back() = rival.name();
      if (&rival != field.api && rival.one_of() == field.api->one_of() && is_there(rival, find(*place.live, at)))
        displace(place, rival.name());
    }
  }

  void map(const Field& field, const json::value* desired, const Place& place) {
    const auto defaults = default_of(*field.api);
    std::set<std::string> keys;
    for (const auto* side : {desired, place.value()}) {
      for (const auto& pair : object_of(side)) keys.emplace(pair.key());
    }
    for (const auto& key : keys) {
      auto entry = place;
      entry.at.push_back(key);
      entry.path = child_path(place.path, key);
      entry.lets_go |= is_foreign_label(key);
      if (!is_ignored(entry) && (member(desired, key) || entry.value()))
        map_entry(field, member(desired, key), member(&defaults, key), entry);
    }
  }

  // Unlike a field, a key with an empty value differs from none.
  void map_entry(const Field& field, const json::value* desired, const json::value* fallback, const Place& place) {
    if (is_object(field)) return whole(field, desired, place);
    const auto* live = place.value() ? place.value() : fallback;
    if (desired) {
      result.owned.insert(place.path);
      if (field.write_only) return remembered(field, *desired, place);
      if (place.fresh || !live || !same_value(field, desired, live, numbers_)) set(field, *desired, place);
    } else if (must_clear(field, place) && (!fallback || *fallback != *live)) {
      clear(field, place, fallback ? *fallback : json::value());
    }
  }

  // The item in the API's form. With `live`, nothing if that one would have to change.
  std::optional<json::value> item(const Field& field, const json::value& desired, const json::value* live) {
    if (!is_object(field)) {
      if (live && !same_value(field, &desired, live, numbers_)) return std::nullopt;
      return std::optional<json::value>(std::in_place, wire(field, desired));
    }
    auto target = writable_part(field.api->fields(), object_of(live));
    const Ownership nothing{.imported = true};
    Differ inner(identity_, live_, nothing, numbers_);
    inner.fields(field, &desired, {.live = &object_of(live), .target = &target, .fresh = !live, .owns_all = true});
    if (live && !inner.result.differences.empty()) return std::nullopt;
    return std::optional<json::value>(std::in_place, std::move(target));
  }

  void list(const Field& field, const json::value* desired, const Place& place) {
    const auto& live = array_of(place.value());
    if (!desired) {
      if (must_clear(field, place) && !live.empty()) clear(field, place, nullptr);
      return;
    }
    result.owned.insert(place.path);
    if (!place.fresh && (field.write_only || (field.api->may_be_missing() && !place.value()))) return;
    const bool is_set = field.shape() == pb::ApiField::SET;
    json::array items;
    std::set<std::size_t> matched;
    bool all_found = true;
    for (const auto& wanted : array_of(desired)) {
      std::optional<json::value> kept;
      for (std::size_t i = 0; i < live.size() && !place.fresh; ++i) {
        if (!is_set && i != items.size()) continue;
        auto same = item(field, wanted, &live[i]);
        if (!same) continue;
        matched.insert(i);
        kept.emplace(std::move(*same));
      }
      all_found &= kept.has_value();
      items.push_back(kept ? std::move(*kept) : std::move(*item(field, wanted, nullptr)));
    }
    if (!place.fresh && all_found && matched.size() == live.size()) return;
    put(*place.target, place.at, std::move(items));
    note(field, place, place.fresh ? json::value() : shown_live(field, place.value()), shown_desired(field, desired));
  }

  void keyed_list(const Field& field, const json::value* desired, const Place& place) {
    const auto& key = *field.key();
    const auto inside = [&](const json::value* id, const json::object& live, json::object& target) {
      auto inner = place;
      inner.live = &live;
      inner.target = &target;
      inner.at.clear();
      inner.path = item_path(place.path, key.name(), id && !id->is_string() ? to_text(*id) : text_of(id));
      return inner;
    };
    const auto before = result.differences.size();
    const auto& wanted = array_of(desired);
    std::set<const json::value*> matched;
    json::array items;
    for (const auto& live : place.fresh ? array_of(nullptr) : array_of(place.value())) {
      const auto* id = member(&live, key.api->name());
      const auto* twin = std::ranges::find_if(
          wanted, [&](const auto& candidate) { return same_value(key, member(&candidate, key.name()), id, numbers_); });
      auto target = writable_part(field.api->fields(), object_of(&live));
      const bool is_named = twin != wanted.end();
      const auto inner = inside(is_named ? member(twin, key.name()) : id, object_of(&live), target);
      matched.insert(twin);
      if (!is_ignored(inner) && (is_named || must_clear(field, inner))) {
        result.owned.insert(inner.path);
        if (!is_named) {
          note(field, inner, shown_live(field, &live), nullptr);
          continue;
        }
        fields(field, twin, inner);
      }
      items.push_back(std::move(target));
    }
    for (const auto& added : wanted) {
      json::object target;
      const auto inner = inside(member(&added, key.name()), object_of(nullptr), target);
      if (matched.contains(&added) || is_ignored(inner)) continue;
      result.owned.insert(inner.path);
      make(field, added, inner, inner);
      items.push_back(std::move(target));
    }
    if (result.differences.size() > before) put(*place.target, place.at, std::move(items));
  }

  const Identity& identity_;
  const json::object* live_;
  const Ownership& ownership_;
  ProjectNumbers& numbers_;
};

// Labels may move between metadata.labels and spec.labels, and stay the same labels.
void follow_labels(const Kind& kind, const json::object& desired, Ownership& ownership) {
  const auto* in_spec = kind.spec_labels();
  if (!in_spec) return;
  std::string from = in_spec->path;
  std::string to = "metadata.labels";
  if (find(desired, in_spec->path)) std::swap(from, to);
  const auto moved = [&](const std::string& path) { return covers(from, path) ? to + path.substr(from.size()) : path; };
  Paths owned;
  for (const auto& path : ownership.owned) owned.insert(moved(path));
  ownership.owned = std::move(owned);
  for (auto& path : ownership.ignored) path = moved(path);
}

}  // namespace

Diff diff(const Kind& kind, const Identity& identity, const json::object& desired, const json::object* live,
          Ownership ownership, ProjectNumbers& numbers) {
  follow_labels(kind, desired, ownership);
  Differ differ(identity, live, ownership, numbers);
  const auto& resource = live ? *live : object_of(nullptr);
  auto target = writable_part(kind.fields(), resource);
  const json::value root = desired;
  differ.fields(kind.root(), &root, {.live = &resource, .target = &target, .fresh = live == nullptr});
  differ.result.resource = std::move(target);
  return std::move(differ.result);
}

}  // namespace kedge

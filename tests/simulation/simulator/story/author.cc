#include "tests/simulation/simulator/story/author.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "reconcilers/schema/text.h"
#include "tests/simulation/simulator/story/demands.h"
#include "tests/simulation/simulator/story/grants.h"

namespace kedge::simulator {
namespace {

constexpr std::array kWords = {"alpha", "beta", "gamma", "delta"};
constexpr std::size_t kMostThings = 16;  // Beyond this, only a required reference brings in another.

bool is_needed(const Field& field, const Thing& thing) {
  return field.spec->required() || thing.variant->of(field).always ||
         (field.api && field.api->required() && field.spec->create_default().empty());
}

std::string story_root() { return fmt::format("projects/{}", kStoryProject); }

bool ascends(const Field& field, const Thing& thing) {
  return thing.variant->of(field).ascends || (field.api && field.api->grows_only());
}

bool can_change(const Field& field, const Thing& thing) {
  if (field.spec->reference().parent()) return thing.kind->api().has_move();
  return !field.immutable && !field.create_only && !thing.variant->of(field).is_fixed &&
         field.spec->parameter().empty();
}

// Whether something within the value, at any depth, cannot change.
bool holds_fixed(const Field& field, const json::value* value, const Thing& thing) {
  return std::ranges::any_of(field.fields, [&](const Field& child) {
    const auto* inner = member(value, child.name());
    return inner && (!can_change(child, thing) || holds_fixed(child, inner, thing));
  });
}

json::value numbered(const json::value& value, const Thing& thing) {
  return *parse_json(boost::replace_all_copy(to_text(value), "{n}", std::to_string(thing.number)));
}

std::string id_for(const Kind& kind, const std::string& name, std::size_t number) {
  for (const auto& id : {name, fmt::format("n{}", number), fmt::format("N{}", number), std::to_string(number)}) {
    if (kind.accepts_id(id)) return id;
  }
  return name;
}

json::object blank_manifest(const Thing& thing) {
  const auto& kind = *thing.kind;
  json::object manifest = {
      {"apiVersion", kind.file().group() + "/" + kind.file().versions(0)},
      {"kind", kind.name()},
      {"metadata", {{"name", thing.wishes.key.name}, {"annotations", thing.variant->annotations}}}};
  // Some kinds are read once an hour, which would make every story long.
  annotate(manifest, "cnrm.cloud.google.com/reconcile-interval-in-seconds", "600");
  if (!kind.is_crossplane()) annotate(manifest, "cnrm.cloud.google.com/project-id", kStoryProject);
  return manifest;
}

std::optional<json::value> next_rung(const Field& field, const json::value& value, const Thing& thing) {
  const auto& rungs = thing.variant->of(field).values;
  if (rungs.empty()) return value.as_int64() + 1;
  const auto* at = std::ranges::find(rungs, value, [&](const json::value& rung) { return numbered(rung, thing); });
  return std::next(at) == rungs.end() ? std::nullopt : std::optional(numbered(*std::next(at), thing));
}

}  // namespace

Thing& Author::invent(const Kind& kind, std::string_view variant) {
  std::vector<const Variant*> variants;
  for (const auto& one : variants_of(kind)) {
    if (variant.empty() || one.name == variant) variants.insert(variants.end(), one.weight, &one);
  }
  Thing thing{.kind = &kind, .variant = dice_.pick(variants), .number = ++cast_.last_number};
  const auto name = fmt::format("{}{}", lower(kind.name()).substr(0, 20), thing.number);
  thing.wishes.key = {kind.name(), kind.is_crossplane() ? "" : std::string(kDefaultNamespace), name};
  thing.id = kind.api().server_id() ? "-" : id_for(kind, name, thing.number);

  auto manifest = blank_manifest(thing);
  auto spec = kind.is_grant() ? draw_grant(cast_, *this, dice_, thing) : draw_object(kind.spec(), thing);
  if (thing.id != name && !kind.api().server_id() && kind.spec().child("resourceID")) spec["resourceID"] = thing.id;
  for (const auto& field : kind.spec().fields) {
    if (field.spec->parameter() == "id" && spec.contains(field.name())) thing.id = text_at(spec, field.name());
  }
  manifest["spec"] = std::move(spec);
  if (!kind.file().labels().empty() && dice_.chance(70))
    manifest["metadata"].as_object()["labels"] = *draw(kind.root().fields.front().fields.front(), thing);
  thing.wishes.manifest = std::move(manifest);
  thing.wishes.names = {resource_name_of(cast_, thing)};
  return cast_.things.emplace_back(std::move(thing));
}

bool Author::can_draw(const Field& field, const json::object& siblings, const Field& parent, const Thing& thing) const {
  const auto& hint = thing.variant->of(field);
  if (hint.never || (is_editing_ && !can_change(field, thing) && !is_needed(field, thing))) return false;
  if (hint.is_given || is_needed(field, thing)) return true;
  if (field.is_own || field.output_only || field.create_only || !field.spec->refused().empty() ||
      &field == thing.kind->spec_labels() || (!field.api && !field.is_group()))
    return false;
  const auto is_rival = [&](const Field& other) {
    const bool shares_group =
        field.api && other.api && !field.api->one_of().empty() && field.api->one_of() == other.api->one_of();
    return &other != &field && siblings.contains(other.name()) &&
           (shares_group || (field.api && other.api == field.api) || parent.spec->exactly_one());
  };
  return std::ranges::none_of(parent.fields, is_rival);
}

json::object Author::draw_object(const Field& field, Thing& thing, json::object object) {
  const auto share = std::clamp<std::size_t>(400 / field.fields.size(), 15, 60);
  // From the last, so that the most particular parent is chosen first and the others follow from it.
  for (auto child = field.fields.rbegin(); child != field.fields.rend(); ++child) {
    if (object.contains(child->name()) || !thing.variant->of(*child).borrows.empty()) continue;
    const bool is_due = is_needed(*child, thing) || (field.spec->exactly_one() && object.empty());
    if ((!is_due && !dice_.chance(share)) || !can_draw(*child, object, field, thing)) continue;
    if (auto value = draw(*child, thing)) object[child->name()] = std::move(*value);
  }
  for (const auto& child : field.fields) {
    if (const auto& hint = thing.variant->of(child); !hint.borrows.empty()) object[child.name()] = borrow(hint, thing);
  }
  return object;
}

json::value Author::borrow(const Hint& hint, Thing& thing) {
  // A field within an object is drawn before the references beside that object.
  for (const auto& field : thing.kind->spec().fields) {
    if (thing.targets.empty() && field.spec->reference().parent()) draw(field, thing);
  }
  auto& parent = *thing.targets.front();
  const auto& list = *parent.kind->spec().child(hint.borrows);
  auto key = dice_.pick(parent.wishes.manifest.at("spec").at(list.name()).as_array()).at(list.key()->name());
  parent.borrowed.insert(plain_text(key));
  return key;
}

std::optional<json::value> Author::draw(const Field& field, Thing& thing) {
  const auto& values = thing.variant->of(field).values;
  json::array items;
  if (field.key()) {
    for (auto count = 1 + dice_.below(3); count > 0; --count) add_item(field, items, thing);
  } else if (!values.empty()) {
    return numbered(ascends(field, thing) ? values.front() : dice_.pick(values), thing);
  } else if (field.shape() == pb::ApiField::MAP) {
    json::object map;
    for (auto count = 1 + dice_.below(2); count > 0; --count) {
      const auto* key = dice_.pick(kWords);
      if (auto value = draw_one(field, thing)) map[key] = std::move(*value);
    }
    return map.empty() ? std::nullopt : std::optional<json::value>(std::move(map));
  } else if (!field.is_list()) {
    return draw_one(field, thing);
  } else {
    for (auto count = field.fields.empty() ? 1 + dice_.below(2) : 1; count > 0; --count) {
      if (auto item = draw_one(field, thing); item && std::ranges::count(items, *item) == 0) items.push_back(*item);
    }
  }
  return items.empty() ? std::nullopt : std::optional<json::value>(std::move(items));
}

bool Author::add_item(const Field& list, json::array& items, Thing& thing) {
  const auto& pool = thing.variant->of(list).values;
  auto item = draw_object(list, thing, pool.empty() ? json::object() : numbered(dice_.pick(pool), thing).as_object());
  const auto& name = list.key()->name();
  const auto is_same = [&](const json::value& other) { return other.at(name) == item.at(name); };
  if (!item.contains(name) || std::ranges::any_of(items, is_same)) return false;
  items.insert(items.begin() + dice_.below(items.size() + 1), std::move(item));
  return true;
}

std::optional<json::value> Author::draw_one(const Field& field, Thing& thing) {
  if (field.is_reference()) return draw_reference(field, thing);
  if (field.is_sensitive()) return draw_secret(field);
  if (field.spec->names_secret()) return std::nullopt;  // A story's Secrets have one key each.
  if (field.spec->as_text()) return json::string(to_text(draw_scalar(field)));
  if (field.fields.empty()) return draw_scalar(field);
  auto object = draw_object(field, thing);
  const auto is_lacking = [&](const Field& child) { return is_needed(child, thing) && !object.contains(child.name()); };
  if ((object.empty() && !is_needed(field, thing)) || std::ranges::any_of(field.fields, is_lacking))
    return std::nullopt;
  return object;
}

json::value Author::draw_scalar(const Field& field) {
  const auto& api = field.api ? *field.api : pb::ApiField::default_instance();
  std::vector<std::string> words;
  std::ranges::copy_if(api.values(), std::back_inserter(words),
                       [](const std::string& word) { return !word.contains("UNSPECIFIED"); });
  if (!words.empty()) return json::string(dice_.pick(words));
  if (api.holds_json()) return "{}";
  if (api.whole()) return json::object();
  const auto small = static_cast<std::int64_t>(1 + dice_.below(4));
  switch (api.type()) {
    case pb::ApiField::BOOL:
      return dice_.chance(70);
    case pb::ApiField::INT32:
    case pb::ApiField::INT64:
      return small;
    case pb::ApiField::NUMBER:
      return static_cast<double>(small) / 4;
    case pb::ApiField::DURATION:
      return json::string(fmt::format("{}s", small * 3600));
    case pb::ApiField::TIMESTAMP:
      return json::string(fmt::format("210{}-01-01T00:00:00Z", small));
    case pb::ApiField::OBJECT:
      return json::object{{dice_.pick(kWords), small}};
    default:
      return json::string(dice_.pick(kWords));
  }
}

std::string Author::new_secret_value() {
  return cast_.secret_values.emplace_back(fmt::format("hush{:016x}", dice_.next()));
}

json::value Author::draw_secret(const Field& field) {
  if (field.spec->plain_secret()) return json::string(new_secret_value());
  if (!field.spec->selects_secret() && dice_.chance(30)) return json::object{{"value", new_secret_value()}};
  const auto& name = secrets.emplace_back(fmt::format("secret{}", ++cast_.last_number));
  cast_.secrets[name] = new_secret_value();
  json::object selector = {{"name", name}, {"key", "value"}};
  if (field.spec->selects_secret()) {
    selector["namespace"] = kDefaultNamespace;
    return selector;
  }
  json::object value;
  put(value, split("valueFrom.secretKeyRef", '.'), std::move(selector));
  return value;
}

Thing* Author::find_target(const Thing& thing, std::string_view kind, std::string_view variant) {
  std::vector<Thing*> fitting;
  for (auto& other : cast_.things) {
    if (&other == &thing) break;
    if (other.is_kept() && other.kind->name() == kind && (variant.empty() || other.variant->name == variant))
      fitting.push_back(&other);
  }
  return fitting.empty() ? nullptr : dice_.pick(fitting);
}

std::optional<json::value> Author::draw_reference(const Field& field, Thing& thing) {
  const auto& reference = field.spec->reference();
  const auto* kind = cast_.catalog.find(reference.kind());
  // A story keeps to one project.
  if (!kind || kind->api().server_id() || !reference.status_field().empty() || kind->name() == "Project") {
    if (!is_needed(field, thing)) return std::nullopt;
    Parameters values = {{"project", std::string(kStoryProject)}, {std::string(kRoot), story_root()}};
    for (const auto& hole : parameters_in(reference.format())) values.emplace(hole, dice_.pick(kWords));
    return json::object{{"external", expand(reference.format(), values)}};
  }
  Thing* target = nullptr;
  if (reference.parent() && !is_editing_ && !thing.targets.empty()) {
    auto known = thing.targets;
    std::ranges::copy(thing.targets.front()->targets, std::back_inserter(known));
    if (const auto found = std::ranges::find(known, kind, &Thing::kind); found != known.end()) target = *found;
  }
  const auto& variant = thing.variant->of(field).target;
  if (!target && (is_editing_ || dice_.chance(70))) target = find_target(thing, kind->name(), variant);
  const bool may_invent = is_needed(field, thing) || (cast_.things.size() < kMostThings && kind != thing.kind &&
                                                      kind->file().core() && dice_.chance(30));
  if (!target && !is_editing_ && may_invent) target = &invent(*kind, variant);
  if (!target) return std::nullopt;
  thing.targets.push_back(target);
  return json::object{{"name", target->wishes.key.name}};
}

bool Author::edit(Thing& thing, json::object& manifest, Edit edit) {
  if (thing.kind->is_grant()) return edit == Edit::kChange && edit_grant(dice_, thing, manifest);
  is_editing_ = true;
  const auto& halves = thing.kind->root().fields;
  bool is_done = false;
  for (int tries = 0; tries < 8 && !is_done; ++tries) {
    const auto& half = dice_.chance(15) ? halves.front() : halves.back();
    is_done = edit_object(half, manifest.at(half.name()).as_object(), thing, edit);
  }
  is_editing_ = false;
  return is_done;
}

bool Author::replace_items(Thing& thing, json::object& manifest, const Field& list) {
  auto* value = manifest.at("spec").as_object().if_contains(list.name());
  if (!value) return false;
  auto& items = value->as_array();
  const auto former = items;
  if (!add_item(list, items, thing)) return false;
  for (const auto& item : former) {
    if (!thing.borrowed.contains(plain_text(item.at(list.key()->name())))) items.erase(std::ranges::find(items, item));
  }
  return items.size() <= former.size();
}

bool Author::edit_object(const Field& field, json::object& object, Thing& thing, Edit edit) {
  std::vector<const Field*> open;
  for (const auto& child : field.fields) {
    const bool is_there = object.contains(child.name());
    if (edit == Edit::kForbidden) {
      if (is_there && child.immutable && !child.write_only && !child.is_reference()) open.push_back(&child);
    } else if (can_change(child, thing) && &child != field.key() && can_draw(child, object, field, thing)) {
      const std::size_t weight = !is_there ? edit == Edit::kChange : child.key() ? 8 : 3;
      open.insert(open.end(), weight, &child);
    }
  }
  return !open.empty() && edit_field(*dice_.pick(open), object, thing, edit);
}

bool Author::edit_field(const Field& field, json::object& object, Thing& thing, Edit edit) {
  auto* value = object.if_contains(field.name());
  const bool is_drawn_whole = !thing.variant->of(field).values.empty();
  const bool goes_whole = edit == Edit::kRemove && !is_needed(field, thing) && dice_.chance(50);
  if (value && edit != Edit::kForbidden && !goes_whole) {
    if (field.key()) return edit_items(field, value->as_array(), thing, edit);
    if (!field.fields.empty() && field.shape() == pb::ApiField::SINGLE && !is_drawn_whole)
      return edit_object(field, value->as_object(), thing, edit);
  }
  if (edit == Edit::kRemove) {
    if (is_needed(field, thing) || ascends(field, thing) || holds_fixed(field, value, thing)) return false;
    return object.erase(field.name()) > 0;
  }
  if (!value && ascends(field, thing)) return false;
  auto drawn = ascends(field, thing) ? next_rung(field, *value, thing) : draw(field, thing);
  if (!drawn || (value && *value == *drawn)) return false;
  object[field.name()] = std::move(*drawn);
  return true;
}

bool Author::edit_items(const Field& list, json::array& items, Thing& thing, Edit edit) {
  auto* item = items.begin() + dice_.below(items.size());
  if (dice_.chance(50) && edit_object(list, item->as_object(), thing, edit)) return true;
  if (edit == Edit::kChange) return add_item(list, items, thing);
  if (thing.borrowed.contains(plain_text(item->at(list.key()->name())))) return false;
  // The last item makes way for another.
  const auto gone = *item;
  if (items.size() == 1 && !add_item(list, items, thing)) return false;
  items.erase(std::ranges::find(items, gone));
  return true;
}

std::string resource_name_of(Cast& cast, const Thing& thing) {
  if (thing.kind->is_grant())
    return thing.targets.empty() ? fmt::format("projects/{}", kStoryProject) : thing.targets.front()->name();
  Parameters values = {{"id", thing.id}};
  for (const auto& field : thing.kind->spec().fields) {
    const auto* value = member(find(thing.wishes.manifest, "spec"), field.name());
    const auto& parameter = field.spec->parameter();
    if (parameter == "scope") {
      const auto location = value ? text_of(value) : field.spec->default_parameter();
      values[parameter] =
          location == "global" ? location : (std::ranges::count(location, '-') == 2 ? "zones/" : "regions/") + location;
    } else if (!parameter.empty()) {
      values.emplace(parameter, value ? text_of(value) : field.spec->default_parameter());
    } else if (value && field.spec->reference().parent()) {
      const auto* parent = cast.named(text_of(member(value, "name")));
      const auto given = parent ? parent->name() : text_of(member(value, "external"));
      values.merge(field.parse_reference(given).value().parameters);
      values.emplace(kRoot, given.substr(0, given.find('/', given.find('/') + 1)));
    }
  }
  values.emplace("project", kStoryProject);
  values.emplace(kRoot, story_root());
  auto name = thing.kind->api().name();
  for (const auto& [hole, value] : values) boost::replace_all(name, "{" + hole + "}", value);
  return name;
}

}  // namespace kedge::simulator

#include "tests/simulation/simulator/story/demands.h"

#include <algorithm>

#include "reconcilers/schema/text.h"

namespace kedge::simulator {
namespace {

class DemandReader {
 public:
  DemandReader(Cast& cast, const Thing& thing) : cast_(cast), thing_(thing) {}

  Demands read(const json::object& manifest) {
    read_fields(thing_.kind->root(), manifest, {});
    return std::move(demands_);
  }

 private:
  void read_fields(const Field& field, const json::object& object, const Demand& outer) {
    for (const auto& child : field.fields) {
      if (const auto* value = object.if_contains(child.name())) read_field(child, *value, outer);
    }
  }

  void read_field(const Field& field, const json::value& value, Demand demand) {
    const auto& hint = thing_.variant->of(field);
    if (field.is_group()) return read_fields(field, value.as_object(), demand);
    if (!field.api || (field.is_own && !thing_.kind->file().core()) || field.create_only || hint.is_hidden ||
        (field.write_only && !field.is_sensitive()))
      return;
    if (field.from_top) demand.place.clear();
    for (const auto& key : field.api_path) demand.place.push_back({key});
    const auto& api = *field.api;
    demand.field = &field;
    demand.stays |= field.spec->protects() || field.spec->no_repair() || field.immutable || field.write_only ||
                    api.server_picks() || api.grows_only() || hint.stays;
    demand.is_loose &= !api.whole() && api.one_of().empty() && api.voids().empty() && !hint.is_tied;

    if (is_reshaped(field, demand.place)) return;
    if (field.shape() == pb::ApiField::MAP) return read_map(field, value.as_object(), demand);
    if (field.key()) return read_items(field, value.as_array(), demand);
    if (field.is_list() || field.fields.empty()) return add(std::move(demand), in_api_form(field, value));
    read_fields(field, value.as_object(), demand);
  }

  // What a view shows in another shape is not held against the cloud, though it must converge and rest like the rest.
  bool is_reshaped(const Field& field, const Path& place) const {
    std::string path;
    for (const auto& step : place) path += step.item ? "" : path.empty() ? step.key : "." + step.key;
    const bool is_one_demand = !field.key() && (field.shape() != pb::ApiField::SINGLE || field.fields.empty());
    return std::ranges::any_of(thing_.kind->file().views(), [&](const pb::View& view) {
      if (!view.in_place()) {
        const bool is_probed =
            view.how() == pb::View::BY_CODE ? thing_.kind->file().core() : view.how() <= pb::View::TRANSLATED;
        return !is_probed && path == view.field().name();
      }
      return path == view.of() || (is_one_demand && covers(path, view.of()));
    });
  }

  void read_map(const Field& field, const json::object& map, const Demand& outer) {
    for (const auto& pair : map) {
      auto demand = outer;
      demand.place.push_back({pair.key()});
      add(std::move(demand), in_api_form(field, pair.value()));
    }
  }

  void read_items(const Field& list, const json::array& items, const Demand& outer) {
    const auto& key = *list.key();
    for (const auto& item : items) {
      auto demand = outer;
      demand.place.push_back({list.api->key(), plain_text(in_api_form(key, item.at(key.name())))});
      read_fields(list, item.as_object(), demand);
      demand.place.push_back({list.api->key()});
      auto& own = demands_.at(to_text(demand.place));
      own.is_item = true;
      own.field = &list;
    }
  }

  void add(Demand demand, json::value value) {
    demand.value = std::move(value);
    const auto place = to_text(demand.place);
    demands_.insert_or_assign(place, std::move(demand));
  }

  json::value in_api_form(const Field& field, const json::value& value) const {
    if (const auto* items = value.if_array()) {
      json::array all;
      for (const auto& item : *items) all.push_back(in_api_form(field, item));
      return all;
    }
    if (field.is_reference()) return json::string(referred_to(field, value.as_object()));
    if (field.is_sensitive()) return json::string(secret_in(field, value));
    if (field.fields.empty()) return value;
    json::object object;
    fill(object, field, value.as_object());
    return object;
  }

  void fill(json::object& object, const Field& field, const json::object& given) const {
    for (const auto& child : field.fields) {
      const auto* value = given.if_contains(child.name());
      if (value && child.is_group()) fill(object, child, value->as_object());
      if (!value || !child.api || child.is_own || thing_.variant->of(child).is_hidden) continue;
      if (child.write_only && !child.is_sensitive()) continue;
      if (child.shape() != pb::ApiField::MAP) {
        put(object, child.api_path, in_api_form(child, *value));
        continue;
      }
      json::object entries;
      for (const auto& pair : value->as_object()) entries[pair.key()] = in_api_form(child, pair.value());
      put(object, child.api_path, std::move(entries));
    }
  }

  std::string referred_to(const Field& field, const json::object& reference) const {
    const auto* target = cast_.named(text_at(reference, "name"));
    if (!target) return short_name(text_at(reference, "external"));
    const auto& form = field.spec->reference().value();
    const auto name =
        form.empty() ? target->name() : expand(form, *target->kind->resource_name().match(target->name()));
    // A table goes by PROJECT.DATASET.TABLE.
    const auto parts = field.parse_reference(name);
    return short_name(parts && parts->format.contains("}.{") ? expand(parts->format, parts->parameters) : name);
  }

  std::string secret_in(const Field& field, const json::value& value) const {
    const auto& given = object_of(&value);
    const auto secret = text_at(given, field.spec->selects_secret() ? "name" : "valueFrom.secretKeyRef.name");
    const auto text =
        !secret.empty() ? cast_.secrets.at(secret) : text_of(value.is_string() ? &value : find(given, "value"));
    return field.api->base64() ? to_base64(text) : text;
  }

  Cast& cast_;
  const Thing& thing_;
  Demands demands_;
};

bool is_nothing(const json::value& value) {
  if (const auto* object = value.if_object())
    return std::ranges::all_of(*object, [](const auto& pair) { return is_nothing(pair.value()); });
  const auto text = plain_text(value);
  return text.empty() || text == "0" || text == "false" || text == "[]";
}

std::optional<json::value> default_of(const Demand& demand) {
  return demand.field ? parse_json(demand.field->api->default_()) : std::nullopt;
}

auto is_item(const PathStep& step) {
  return [&](const json::value& item) { return satisfies(member(&item, step.key), json::string(*step.item)); };
}

}  // namespace

Demands demands_of(Cast& cast, const Thing& thing, const json::object& manifest) {
  return DemandReader(cast, thing).read(manifest);
}

const json::value* value_in(const json::object& view, const Path& place) {
  const auto* value = view.if_contains(place.front().key);
  for (const auto& step : std::span(place).subspan(1)) {
    const auto& items = array_of(value);
    const auto* item = step.item ? std::ranges::find_if(items, is_item(step)) : items.end();
    value = !step.item ? member(value, step.key) : item == items.end() ? nullptr : item;
  }
  return value;
}

void set_in(json::object& resource, const Path& place, json::value value) {
  auto* slot = &resource[place.front().key];
  for (const auto& step : std::span(place).subspan(1)) {
    if (!step.item) {
      slot = &(slot->is_object() ? slot->get_object() : slot->emplace_object())[step.key];
      continue;
    }
    auto& items = slot->is_array() ? slot->get_array() : slot->emplace_array();
    slot = std::ranges::find_if(items, is_item(step));
    if (slot == items.end()) slot = &items.emplace_back(json::object{{step.key, *step.item}});
  }
  *slot = std::move(value);
}

bool satisfies(const json::value* actual, const json::value& wanted) {
  if (!actual) return is_nothing(wanted);
  if (const auto* object = wanted.if_object()) {
    return std::ranges::all_of(*object,
                               [&](const auto& pair) { return satisfies(member(actual, pair.key()), pair.value()); });
  }
  if (const auto* items = wanted.if_array()) {
    const auto& held = array_of(actual);
    return held.size() == items->size() && std::ranges::all_of(*items, [&](const json::value& item) {
             return std::ranges::any_of(held, [&](const json::value& one) { return satisfies(&one, item); });
           });
  }
  const auto text = plain_text(*actual);
  if (actual->is_number() && !wanted.is_bool()) {
    if (const auto number = parse_json(plain_text(wanted)); number && number->is_number())
      return number->to_number<double>() == actual->to_number<double>();
  }
  return text == plain_text(wanted) || short_name(text) == plain_text(wanted);
}

bool is_met(const Demand& demand, const json::object& view) {
  const auto* actual = value_in(view, demand.place);
  const auto usual = actual ? std::nullopt : default_of(demand);
  if (demand.field && demand.field->api->ignore_case() && demand.value.is_string() && actual)
    return lower(text_of(actual)) == lower(text_of(&demand.value));
  return satisfies(usual ? &*usual : actual, demand.value);
}

bool lingers(const Demand& demand, const json::object& view) {
  const auto* actual = value_in(view, demand.place);
  if (!actual || !satisfies(actual, demand.value)) return false;
  const auto usual = default_of(demand);
  return usual ? !satisfies(actual, *usual) : !is_nothing(*actual);
}

std::string plain_text(const json::value& value) { return value.is_string() ? text_of(&value) : to_text(value); }

std::string short_name(std::string_view link) {
  link = link.substr(0, link.find("/cryptoKeyVersions/"));
  return std::string(link.substr(link.find_last_of("/:") + 1));
}

}  // namespace kedge::simulator

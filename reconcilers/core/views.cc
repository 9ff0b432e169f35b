#include "reconcilers/core/views.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include <ranges>

#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

json::value translated(const pb::View& view, const json::value* value, bool to_view) {
  auto given = value ? *value : json::value();
  for (const auto& word : view.words()) {
    if (*parse_json(to_view ? word.api() : word.view()) == given)
      return *parse_json(to_view ? word.view() : word.api());
  }
  return given;
}

template <class Convert>
json::value each_of(const json::value& value, Convert convert) {
  if (!value.is_array()) return convert(value);
  json::array items;
  for (const auto& item : value.get_array()) items.push_back(convert(item));
  return items;
}

json::value wrapped(const json::value& value, std::string_view key) {
  return each_of(value, [&](const json::value& one) -> json::value { return json::object{{key, one}}; });
}

json::value unwrapped(const json::value& value, std::string_view key) {
  return each_of(value, [&](const json::value& one) { return member(&one, key) ? *member(&one, key) : json::value(); });
}

json::value mapped(const pb::View& view, const json::value& list) {
  json::object entries;
  for (const auto& item : array_of(&list)) {
    auto rest = object_of(&item);
    rest.erase(view.key());
    const auto* value = view.value().empty() ? nullptr : rest.if_contains(view.value());
    entries[text_in(&item, view.key())] = view.value().empty() ? json::value(rest) : value ? *value : "";
  }
  return entries;
}

json::value unmapped(const pb::View& view, const json::value& map) {
  json::array items;
  for (const auto& entry : object_of(&map)) {
    auto item = object_of(view.value().empty() ? &entry.value() : nullptr);
    item[view.key()] = entry.key();
    if (!view.value().empty()) item[view.value()] = entry.value();
    items.emplace_back(std::move(item));
  }
  return items;
}

json::value as_seconds(const json::value& text) {
  google::protobuf::Duration duration;
  if (!google::protobuf::util::TimeUtil::FromString(text_of(&text), &duration)) return nullptr;
  return {{"seconds", duration.seconds()}, {"nanos", duration.nanos()}};
}

json::value as_duration(const json::value& parts) {
  const auto part = [&](std::string_view name) {
    const auto* value = member(&parts, name);
    return value ? parse_integer(value->is_string() ? text_of(value) : to_text(*value)).value_or(0) : 0;
  };
  const auto text = fmt::format("{}.{:09}s", part("seconds"), part("nanos"));
  return json::string(normal_duration(text).value_or(text));
}

json::value view_of(const pb::View& view, const json::value* value) {
  if (view.how() == pb::View::TRANSLATED) return translated(view, value, true);
  if (!value) return nullptr;
  if (view.how() == pb::View::WRAPPED) return wrapped(*value, "value");
  if (view.how() == pb::View::UNWRAPPED) return unwrapped(*value, view.value());
  if (view.how() == pb::View::MAPPED) return mapped(view, *value);
  if (view.how() == pb::View::JSON_TEXT) return json::string(canonical(*value));
  if (view.how() == pb::View::SECONDS) return as_seconds(*value);
  if (view.how() == pb::View::FIRST) return array_of(value).empty() ? json::value() : array_of(value).front();
  json::array items;
  if (view.how() == pb::View::LISTED) items.push_back(*value);
  for (const auto& entry : object_of(view.how() == pb::View::ENTRIES ? value : nullptr)) {
    auto item = entry.value().is_object() ? entry.value().get_object() : json::object{{"value", entry.value()}};
    item[view.field().key()] = entry.key();
    items.emplace_back(std::move(item));
  }
  return items;
}

// `before` is what the API's field holds.
json::value api_value_of(const pb::View& view, const pb::ApiField& api, const json::value* shown,
                         const json::value* before) {
  if (view.how() == pb::View::TRANSLATED) return translated(view, shown, false);
  if (view.how() == pb::View::LISTED) return array_of(shown).empty() ? json::value() : array_of(shown).front();
  if (view.how() == pb::View::FIRST) {
    auto items = array_of(before);
    if (!items.empty()) items.erase(items.begin());
    if (shown) items.insert(items.begin(), *shown);
    return items.empty() ? json::value() : json::value(std::move(items));
  }
  if (!shown) return nullptr;
  if (view.how() == pb::View::WRAPPED) return unwrapped(*shown, "value");
  if (view.how() == pb::View::UNWRAPPED) return wrapped(*shown, view.value());
  if (view.how() == pb::View::MAPPED) return unmapped(view, *shown);
  if (view.how() == pb::View::JSON_TEXT) return parse_json(text_of(shown)).value_or(json::value());
  if (view.how() == pb::View::SECONDS) return as_duration(*shown);
  json::object entries;
  for (const auto& item : array_of(shown)) {
    auto entry = object_of(&item);
    entry.erase(view.field().key());
    entries[text_in(&item, view.field().key())] =
        api.type() == pb::ApiField::OBJECT ? json::value(std::move(entry)) : json::value(text_at(entry, "value"));
  }
  return entries;
}

void put_or_erase(json::object& resource, const std::string& dotted, json::value value) {
  value.is_null() ? erase(resource, dotted) : put(resource, dotted, std::move(value));
}

// Gives `convert` the API field at the end of the path, and its value in each object that may hold it.
template <class Convert>
void convert_in_place(const ApiFields& fields, std::string_view dotted, json::object& holder, const Convert& convert) {
  const auto dot = dotted.find('.');
  const auto* field = find_api_field(fields, dotted.substr(0, dot));
  if (!field) return;
  if (dot == std::string_view::npos)
    return put_or_erase(holder, field->name(), convert(*field, find(holder, field->name())));
  const auto descend = [&](json::value& inner) {
    if (inner.is_object()) convert_in_place(field->fields(), dotted.substr(dot + 1), inner.get_object(), convert);
  };
  auto* value = holder.if_contains(field->name());
  if (!value) return;
  if (value->is_array()) {
    std::ranges::for_each(value->get_array(), descend);
  } else if (field->shape() == pb::ApiField::MAP && value->is_object()) {
    for (auto& entry : value->get_object()) descend(entry.value());
  } else {
    descend(*value);
  }
}

}  // namespace

void add_views(const Kind& kind, json::object& resource) {
  for (const auto& view : kind.file().views()) {
    if (!view.in_place()) continue;
    convert_in_place(kind.api().fields(), view.of(), resource,
                     [&](const pb::ApiField&, const json::value* value) { return view_of(view, value); });
  }
  for (const auto& view : kind.file().views()) {
    if (view.how() != pb::View::BY_CODE && !view.in_place())
      put_or_erase(resource, view.field().name(), view_of(view, find(resource, view.of())));
  }
}

void take_back_views(const Kind& kind, json::object& resource) {
  for (const auto& view : kind.file().views()) {
    if (view.how() == pb::View::BY_CODE || view.in_place() || view.field().output_only()) continue;
    const auto* api = find_api_field(kind.api().fields(), view.of());
    put_or_erase(
        resource, view.of(),
        api_value_of(view, api ? *api : view.field(), find(resource, view.field().name()), find(resource, view.of())));
  }
  for (const auto& view : kind.file().views() | std::views::reverse) {
    if (!view.in_place()) continue;
    convert_in_place(kind.api().fields(), view.of(), resource, [&](const pb::ApiField& api, const json::value* shown) {
      return api_value_of(view, api, shown, nullptr);
    });
  }
}

}  // namespace kedge

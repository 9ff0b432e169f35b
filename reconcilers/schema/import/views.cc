#include "reconcilers/schema/import/views.h"

#include <algorithm>

#include "reconcilers/schema/import/draft.h"
#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

// The one string of a list's item that the map's values lack has to be the map's key.
bool show_entries(const Schema& item, pb::ApiField& field) {
  if (field.type() == pb::ApiField::STRING && item.property("value")) field.add_fields()->set_name("value");
  std::vector<std::string> keys;
  for (const auto& [name, schema] : item.properties) {
    const auto is_twin = [&](const pb::ApiField& each) { return stem_of(each.name()) == stem_of(without_ref(name)); };
    if (std::ranges::none_of(field.fields(), is_twin)) keys.push_back(name);
  }
  if (field.fields().empty() || keys.size() != 1 || item.property(keys[0])->type != Schema::Type::kString) return false;
  field.add_fields()->set_name(keys[0]);
  field.set_key(keys[0]);
  field.set_type(pb::ApiField::OBJECT);
  field.set_shape(pb::ApiField::SET);
  return true;
}

}  // namespace

std::optional<pb::View> view_for(const Schema& schema, const std::string& path, const pb::Api& api) {
  const bool is_array = schema.type == Schema::Type::kArray && !schema.each.empty();
  const auto& item = is_array ? schema.each.front() : schema;
  const auto* source = find_api_field(api.fields(), path);
  if (!source || item.properties.empty()) return std::nullopt;
  pb::View view;
  view.set_of(path);
  auto& field = *view.mutable_field() = *source;
  if (is_array && field.shape() == pb::ApiField::MAP) {
    if (!show_entries(item, field)) return std::nullopt;
    view.set_how(pb::View::ENTRIES);
  } else if (field.fields().empty() || field.shape() == pb::ApiField::MAP || is_array == is_list(field)) {
    return std::nullopt;
  } else {
    view.set_how(is_array ? pb::View::LISTED : pb::View::FIRST);
    field.set_shape(is_array ? pb::ApiField::LIST : pb::ApiField::SINGLE);
  }
  // A view stands at the top, so it has to say for itself what holds for the fields around its source.
  std::string name;
  std::string outer;
  for (const auto& step : split(path, '.')) {
    name += name.empty() ? step : capitalized(step);
    const auto* around = find_api_field(api.fields(), outer += (outer.empty() ? "" : ".") + step);
    field.set_immutable(field.immutable() || around->immutable());
    field.set_output_only(field.output_only() || around->output_only());
    field.set_write_only(field.write_only() || around->write_only());
  }
  field.set_name(name + "View");
  field.clear_one_of();
  return view;
}

std::optional<pb::View> view_in_place(const Schema& schema, const std::string& path, const pb::ApiField& source) {
  if (source.shape() != pb::ApiField::SINGLE) return std::nullopt;
  pb::View view;
  view.set_of(path);
  view.set_in_place(true);
  auto& field = *view.mutable_field();
  field.set_name(source.name());
  field.set_immutable(source.immutable());
  field.set_write_only(source.write_only());
  field.set_one_of(source.one_of());
  const bool is_object = source.type() == pb::ApiField::OBJECT;
  if (is_object && schema.type == Schema::Type::kString) {
    view.set_how(pb::View::JSON_TEXT);
    field.set_holds_json(true);
  } else if (is_object && source.whole() && source.fields().empty() && schema.type == Schema::Type::kBoolean) {
    view.set_how(pb::View::TRANSLATED);
    field.set_type(pb::ApiField::BOOL);
    for (const auto& [shown, sent] : {std::pair("true", "{}"), std::pair("false", "null")}) {
      auto& word = *view.add_words();
      word.set_view(shown);
      word.set_api(sent);
    }
  } else if (source.type() == pb::ApiField::DURATION && schema.property("seconds") && schema.property("nanos")) {
    view.set_how(pb::View::SECONDS);
    field.set_type(pb::ApiField::OBJECT);
    for (const auto* name : {"nanos", "seconds"}) {
      auto& part = *field.add_fields();
      part.set_name(name);
      part.set_type(pb::ApiField::INT64);
    }
  } else {
    return std::nullopt;
  }
  return view;
}

void keep_secrets(const pb::ApiField& view, pb::ApiField& field) {
  if (view.sensitive()) field.set_sensitive(true);
  for (const auto& inner : view.fields()) {
    if (auto* twin = field_named(*field.mutable_fields(), inner.name())) keep_secrets(inner, *twin);
  }
}

}  // namespace kedge::importing

#include "reconcilers/schema/import/api_fields.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <tuple>

#include "reconcilers/schema/import/behaviour.h"
#include "reconcilers/schema/import/words.h"

namespace kedge::importing {
namespace {

void take_type(const json::object& schema, pb::ApiField& field) {
  const auto type = text_at(schema, "type");
  const auto format = text_at(schema, "format");
  if (type == "boolean") {
    field.set_type(pb::ApiField::BOOL);
  } else if (format == "int64" || format == "uint64" || format == "uint32") {
    field.set_type(pb::ApiField::INT64);
  } else if (type == "integer" || type == "number") {
    field.set_type(type == "number" ? pb::ApiField::NUMBER : pb::ApiField::INT32);
  } else if (format == "google-duration") {
    field.set_type(pb::ApiField::DURATION);
  } else if (format == "google-datetime" || format == "date-time") {
    field.set_type(pb::ApiField::TIMESTAMP);
  } else if (type != "string") {
    field.set_type(pb::ApiField::OBJECT);
  } else {
    for (const auto& value : array_of(schema.if_contains("enum"))) field.add_values(text_of(&value));
  }
}

const protobuf::FieldDescriptor* definition_in(const protobuf::Descriptor* message, std::string_view name) {
  for (int i = 0; message && i < message->field_count(); ++i) {
    if (message->field(i)->json_name() == name) return message->field(i);
  }
  return nullptr;
}

// Discovery may put the package before a message's name, and a set may hold several versions of an API.
const protobuf::Descriptor* message_for(const Discovery& discovery, const json::value& type,
                                        const Descriptors& descriptors) {
  const auto& properties = discovery.properties(&type);
  const protobuf::Descriptor* best = nullptr;
  std::tuple<bool, bool, std::ptrdiff_t> best_fit;
  for (const auto* message : descriptors.messages()) {
    if (!ref_of(&type).ends_with(message->name())) continue;
    const auto shared =
        std::ranges::count_if(properties, [&](const auto& pair) { return definition_in(message, pair.key()); });
    const auto package = message->file()->package() + ".";
    const std::tuple fit(package.contains("." + text_at(discovery.root(), "name") + "."),
                         package.contains("." + text_at(discovery.root(), "version") + "."), shared);
    if (2 * shared <= std::min<std::ptrdiff_t>(message->field_count(), std::ssize(properties)) || fit <= best_fit)
      continue;
    best = message;
    best_fit = fit;
  }
  return best;
}

class FieldReader {
 public:
  FieldReader(const Discovery& discovery, const Descriptors* descriptors)
      : discovery_(discovery), descriptors_(descriptors) {}

  // The most levels at which the fields of the type fit. It counts a level at a time, so as to stop early.
  int levels_that_fit(const json::value& type) const {
    std::vector<std::pair<const json::value*, Trail>> level = {{&type, {ref_of(&type)}}};
    std::size_t count = 0;
    for (int depth = 0; depth < kMostLevels; ++depth) {
      decltype(level) next;
      for (const auto& [object, trail] : level) {
        for (const auto& pair : discovery_.properties(object)) {
          if (++count > kMostFields) return depth;
          const auto* item = item_of(pair.value()).first;
          if (discovery_.properties(item).empty() || repeats(trail, item)) continue;
          next.emplace_back(item, trail).second.push_back(ref_of(item));
        }
      }
      level = std::move(next);
    }
    return kMostLevels;
  }

  void read(const json::value& type, const protobuf::Descriptor* message, Draft& draft) {
    levels_ = levels_that_fit(type);
    object(type, {.message = message}, *draft.api().mutable_fields(), draft);
    if (cuts_.empty()) return;
    draft.notes.push_back(
        fmt::format("api.fields: {} left without fields, such as {}: a type is followed {} times within itself, and "
                    "to {} levels",
                    cuts_.size() == 1 ? "1 object is" : fmt::format("{} objects are", cuts_.size()), cuts_.front(),
                    kMostRepeats, levels_));
  }

 private:
  using Trail = std::vector<std::string>;  // the types that enclose a field

  struct Within {
    const protobuf::Descriptor* message = nullptr;
    std::string path;  // "" or with a last dot
    bool is_output = false;
    bool is_in_list = false;
  };

  static bool repeats(const Trail& trail, const json::value* type) {
    return !ref_of(type).empty() && std::ranges::count(trail, ref_of(type)) > kMostRepeats;
  }

  std::pair<const json::value*, pb::ApiField::Shape> item_of(const json::value& property) const {
    const auto& schema = discovery_.resolved(&property);
    if (const auto* item = schema.if_contains("items")) return {item, pb::ApiField::LIST};
    const auto* value = schema.if_contains("additionalProperties");
    if (value && !schema.contains("properties") && text_at(discovery_.resolved(value), "type") != "any")
      return {value, pb::ApiField::MAP};
    return {&property, pb::ApiField::SINGLE};
  }

  void object(const json::value& type, const Within& within, ApiFields& fields, Draft& draft) {
    static const RE2 kName(R"(\w+)");
    trail_.push_back(ref_of(&type));
    for (const auto& pair : discovery_.properties(&type)) {
      if (!RE2::FullMatch(std::string_view(pair.key()), kName)) continue;
      auto& field = *fields.Add();
      field.set_name(std::string(pair.key()));
      property(pair.value(), within, field, draft);
    }
    trail_.pop_back();
    // Google serves the keys of a document in any order.
    std::sort(fields.pointer_begin(), fields.pointer_end(), [](const auto* a, const auto* b) {
      return std::tuple(a->name() != "name", a->output_only(), a->name()) <
             std::tuple(b->name() != "name", b->output_only(), b->name());
    });
  }

  void property(const json::value& property, const Within& within, pb::ApiField& field, Draft& draft) {
    const auto [item, shape] = item_of(property);
    const auto& schema = discovery_.resolved(item);
    field.set_shape(shape);
    take_type(schema, field);
    const auto path = within.path + field.name();
    const auto* definition = definition_in(within.message, field.name());
    behaviour(property, draft.prose[path] = text_in(&property, "description"), definition, field);
    take_implied_behaviour(draft.prose[path], within.is_in_list, field);
    if (is_named_like_secret(field) && !field.sensitive()) {
      draft.notes.push_back(fmt::format(
          "api.fields: {} is named like a secret, but is not sensitive: {}", path,
          shape == pb::ApiField::SINGLE ? "it seems only to say where one is kept" : "only a single string can be"));
    }
    const bool is_output = within.is_output || field.output_only();
    if (is_output) keep_what_a_read_needs(field, within.is_output);
    if (text_at(schema, "type") != "object" ||
        (schema.contains("additionalProperties") && !schema.contains("properties")))
      return;
    if (!discovery_.properties(item).empty() && (std::ssize(trail_) >= levels_ || repeats(trail_, item))) {
      cuts_.insert(std::ranges::lower_bound(cuts_, path), path);
      return;
    }
    const auto* message = definition ? definition->message_type() : nullptr;
    if (message && definition->is_map()) message = message->map_value()->message_type();
    object(*item, {message, path + ".", is_output, within.is_in_list || is_list(field)}, *field.mutable_fields(),
           draft);
    // That it is there is all that such an object says.
    const bool is_mark = std::ranges::all_of(field.fields(), &pb::ApiField::output_only);
    field.set_whole(!is_output && (is_mark || !field.one_of().empty()));
  }

  void behaviour(const json::value& property, const std::string& prose, const protobuf::FieldDescriptor* definition,
                 pb::ApiField& field) const {
    if (!definition || !take_declared_behaviour(*descriptors_, *definition, field)) {
      take_stated_behaviour(prose, field);
      if (is_true(member(&property, "readOnly"))) field.set_output_only(true);
    }
    const auto* choice = definition ? definition->real_containing_oneof() : nullptr;
    if (choice && choice->field_count() > 1) field.set_one_of(camel(choice->name()));
  }

  static void keep_what_a_read_needs(pb::ApiField& field, bool is_enclosed) {
    pb::ApiField plain;
    plain.set_name(field.name());
    plain.set_type(field.type());
    plain.set_shape(field.shape());
    plain.set_sensitive(field.sensitive());
    plain.set_output_only(!is_enclosed);
    field = std::move(plain);
  }

  const Discovery& discovery_;
  const Descriptors* descriptors_;
  int levels_ = 0;
  Trail trail_;
  std::vector<std::string> cuts_;
};

// Older APIs do not mark what the server keeps for itself.
void mark_bookkeeping(Draft& draft) {
  static const RE2 kBookkeeping("etag|fingerprint|labelFingerprint|selfLink|createTime|updateTime|creationTimestamp");
  for (auto& field : *draft.api().mutable_fields()) {
    const bool names_type = field.name() == "kind" && field.values().empty() && !field.required();
    if (!names_type && !RE2::FullMatch(field.name(), kBookkeeping)) continue;
    field.set_output_only(true);
    field.clear_required();
    field.clear_server_picks();
  }
}

}  // namespace

void import_fields(const Discovery& discovery, const json::value& type, const Descriptors* descriptors, Draft& draft) {
  const auto* message = descriptors ? message_for(discovery, type, *descriptors) : nullptr;
  if (descriptors && !message) {
    draft.notes.push_back(fmt::format(
        "api.fields: the descriptors have no message for {}, so behaviours come from the prose", ref_of(&type)));
  }
  FieldReader(discovery, descriptors).read(type, message, draft);
  mark_bookkeeping(draft);
}

pb::ApiField query_field(std::string_view name, const json::object& parameter) {
  pb::ApiField field;
  field.set_name(std::string(name));
  take_type(parameter, field);
  field.set_required(is_true(parameter.if_contains("required")));
  field.set_in_query(true);
  field.set_write_only(true);
  field.set_immutable(true);
  return field;
}

}  // namespace kedge::importing

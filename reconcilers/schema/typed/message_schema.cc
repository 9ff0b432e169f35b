#include "reconcilers/schema/typed/message_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reconcilers/schema/text.h"
#include "reconcilers/schema/typed/scalar_schema.h"

namespace kedge {
namespace {

enum class Side { kBoth, kInput, kOutput };

// At most one of each group may be set.
void add_oneofs(const std::map<int, std::vector<std::string>>& groups, Schema& object) {
  for (const auto& [index, names] : groups) {
    if (names.size() < 2) continue;
    Schema any;
    for (const auto& name : names) any.any_of.push_back({.required = {name}});
    auto& choice = object.all_of.emplace_back(Schema{.one_of = any.any_of});
    choice.one_of.push_back({.none_of = {any}});
  }
  if (object.all_of.size() == 1) object.one_of = std::exchange(object.all_of, {}).front().one_of;
}

bool holds_fields(const Schema& schema) {
  return !schema.properties.empty() || std::ranges::any_of(schema.each, holds_fields);
}

// One try at a message's schema, within bounds. It gives up once the schema has grown too large.
class Unfolding {
 public:
  Unfolding(const Descriptors& set, int repeats, int depth) : set_(set), repeats_(repeats), depth_(depth) {}

  Schema fields_of(const protobuf::Descriptor& message, Side side) {
    auto object = Schema::of(Schema::Type::kObject, comment_of(message));
    std::map<int, std::vector<std::string>> oneofs;
    path_.push_back(&message);
    for (int i = 0; i < message.field_count() && !is_too_large(); ++i) {
      const auto& field = *message.field(i);
      if (!add_field(field, side, object)) continue;
      if (const auto* oneof = field.real_containing_oneof()) oneofs[oneof->index()].push_back(field.json_name());
    }
    path_.pop_back();
    add_oneofs(oneofs, object);
    return object;
  }

  bool is_too_large() const { return bytes_ > kMessageSchemaBytes; }
  const std::string& error() const { return error_; }
  std::vector<std::string> warnings() const { return {warnings_.begin(), warnings_.end()}; }

 private:
  bool add_field(const protobuf::FieldDescriptor& field, Side side, Schema& object) {
    constexpr std::size_t kKeywordBytes = 64;
    const auto behaviors = set_.behaviors(field);
    const bool is_output = behaviors.contains("OUTPUT_ONLY");
    if (side == Side::kInput && is_output) return false;
    auto schema = field_schema(field, is_output ? Side::kBoth : side);
    bytes_ += kKeywordBytes;
    if (side == Side::kOutput && !is_output && !holds_fields(schema)) return false;
    bytes_ += field.json_name().size() + schema.description.size();
    // Only one field of a oneof can be there, whatever each says of itself.
    const bool is_required = field.is_required() || (behaviors.contains("REQUIRED") && !field.real_containing_oneof());
    if (is_required && side != Side::kOutput) object.required.insert(field.json_name());
    if (!object.properties.emplace(field.json_name(), std::move(schema)).second) {
      error_ = fmt::format("{}: another field has the JSON name {} too", place_of(field), quote(field.json_name()));
    }
    return true;
  }

  Schema field_schema(const protobuf::FieldDescriptor& field, Side side) {
    auto schema = value_schema(field.is_map() ? *field.message_type()->map_value() : field, side);
    if (field.is_repeated()) {
      if (side != Side::kOutput) bytes_ += schema.description.size();
      schema = field.is_map() ? Schema::map_of(std::move(schema)) : Schema::list_of(std::move(schema));
    }
    if (auto comment = comment_of(field); !comment.empty()) {
      const bool is_cut = !field.is_repeated() && schema.description.starts_with(kCutNotice);
      schema.description = is_cut ? fmt::format("{}\n\n{}", comment, schema.description) : std::move(comment);
    }
    schema.default_value = declared_default(field);
    return schema;
  }

  Schema value_schema(const protobuf::FieldDescriptor& field, Side side) {
    const auto* message = field.message_type();
    if (message == nullptr) {
      auto scalar = scalar_schema(field);
      for (const auto& name : scalar.values) bytes_ += name.get_string().size() + 3;
      return scalar;
    }
    if (auto known = well_known_schema(*message)) return std::move(*known);
    const bool is_unwrapped = set_.option(message->options(), "kedge.crd.unwrap") == true;
    if (const auto why = why_cut(*message); !why.empty()) {
      warnings_.insert(fmt::format("{}: {}", place_of(*message), why));
      return {.type = is_unwrapped ? Schema::Type::kAny : Schema::Type::kObject,
              .description = fmt::format("{}{} {}.", kCutNotice, message->name(), why),
              .keeps_unknown = true};
    }
    return is_unwrapped ? only_field_of(*message, side) : fields_of(*message, side);
  }

  Schema only_field_of(const protobuf::Descriptor& message, Side side) {
    if (message.field_count() != 1) {
      error_ = fmt::format("{}: option (kedge.crd.unwrap) takes a message of exactly one field", place_of(message));
      return {};
    }
    path_.push_back(&message);
    auto schema = field_schema(*message.field(0), side);
    path_.pop_back();
    if (auto comment = comment_of(message); !comment.empty()) schema.description = std::move(comment);
    return schema;
  }

  std::string why_cut(const protobuf::Descriptor& message) const {
    if (std::ranges::count(path_, &message) >= repeats_) {
      return fmt::format("is recursive, and is cut at depth {}", repeats_);
    }
    if (std::cmp_less(path_.size(), depth_)) return {};
    return fmt::format("is cut where it stands deeper than {} messages", depth_);
  }

  static constexpr std::string_view kCutNotice = "Kept unchecked: ";

  const Descriptors& set_;
  int repeats_;
  int depth_;
  std::vector<const protobuf::Descriptor*> path_;
  std::size_t bytes_ = 0;
  std::set<std::string> warnings_;
  std::string error_;
};

}  // namespace

std::expected<MessageSchemas, std::string> schemas_of(const Descriptors& set, const protobuf::Descriptor& message,
                                                      bool parts_output) {
  for (int repeats = kMessageRepeats, depth = kMessageDepth; depth > 0; repeats > 1 ? --repeats : --depth) {
    Unfolding unfolding(set, repeats, depth);
    MessageSchemas schemas{.input = unfolding.fields_of(message, parts_output ? Side::kInput : Side::kBoth)};
    if (parts_output) schemas.output = unfolding.fields_of(message, Side::kOutput);
    if (!unfolding.error().empty()) return std::unexpected(unfolding.error());
    if (unfolding.is_too_large()) continue;
    schemas.output.description.clear();
    schemas.warnings = unfolding.warnings();
    return schemas;
  }
  return std::unexpected(fmt::format("{}: its own fields take more than the {} MiB that a CRD may have",
                                     place_of(message), kMessageSchemaBytes >> 20));
}

}  // namespace kedge

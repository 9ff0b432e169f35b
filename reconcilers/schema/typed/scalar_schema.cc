#include "reconcilers/schema/typed/scalar_schema.h"

#include <cmath>
#include <limits>
#include <map>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using enum Schema::Type;
using ProtoField = protobuf::FieldDescriptor;

Schema enum_schema(const protobuf::EnumDescriptor& choice) {
  if (choice.full_name() == "google.protobuf.NullValue") return {.nullable = true, .keeps_unknown = true};
  auto schema = Schema::of(kString, comment_of(choice));
  for (int i = 0; i < choice.value_count(); ++i) schema.values.emplace_back(choice.value(i)->name());
  return schema;
}

}  // namespace

Schema scalar_schema(const ProtoField& field) {
  switch (field.cpp_type()) {
    case ProtoField::CPPTYPE_BOOL:
      return {.type = kBoolean};
    case ProtoField::CPPTYPE_INT32:
      return {.type = kInteger, .format = "int32"};
    case ProtoField::CPPTYPE_INT64:
      return {.type = kInteger, .format = "int64"};
    case ProtoField::CPPTYPE_UINT32:
      return {.type = kInteger, .format = "int64", .minimum = 0, .maximum = std::numeric_limits<std::uint32_t>::max()};
    case ProtoField::CPPTYPE_UINT64:
      return {.type = kInteger, .format = "int64", .minimum = 0};
    case ProtoField::CPPTYPE_FLOAT:
      return {.type = kNumber, .format = "float"};
    case ProtoField::CPPTYPE_DOUBLE:
      return {.type = kNumber, .format = "double"};
    case ProtoField::CPPTYPE_ENUM:
      return enum_schema(*field.enum_type());
    default:
      return {.type = kString, .format = field.type() == ProtoField::TYPE_BYTES ? "byte" : ""};
  }
}

std::optional<json::value> declared_default(const ProtoField& field) {
  // In a oneof, a default would count as a second choice.
  if (!field.has_default_value() || field.real_containing_oneof() != nullptr) return std::nullopt;
  const auto given = [](auto value) { return std::optional<json::value>(std::in_place, value); };
  const auto finite = [&](double number) { return std::isfinite(number) ? given(number) : std::nullopt; };
  switch (field.cpp_type()) {
    case ProtoField::CPPTYPE_BOOL:
      return given(field.default_value_bool());
    case ProtoField::CPPTYPE_INT32:
      return given(field.default_value_int32());
    case ProtoField::CPPTYPE_INT64:
      return given(field.default_value_int64());
    case ProtoField::CPPTYPE_UINT32:
      return given(std::int64_t{field.default_value_uint32()});
    case ProtoField::CPPTYPE_UINT64:
      return std::in_range<std::int64_t>(field.default_value_uint64()) ? given(field.default_value_uint64())
                                                                       : std::nullopt;
    case ProtoField::CPPTYPE_FLOAT:
      return finite(field.default_value_float());
    case ProtoField::CPPTYPE_DOUBLE:
      return finite(field.default_value_double());
    case ProtoField::CPPTYPE_ENUM:
      return given(json::string(field.default_value_enum()->name()));
    default:
      const auto& text = field.default_value_string();
      if (field.type() != ProtoField::TYPE_BYTES) return given(json::string(text));
      return text.empty() ? std::nullopt : given(json::string(to_base64(text)));
  }
}

std::optional<Schema> well_known_schema(const protobuf::Descriptor& message) {
  static const Schema kAnyValue{.nullable = true, .keeps_unknown = true};
  static const Schema kAnyObject{.type = kObject, .keeps_unknown = true};
  static const Schema kTime{.type = kString, .format = "date-time"};
  static const std::map<std::string, Schema> kShapes = {
      {"google.protobuf.Any", kAnyObject},
      {"google.protobuf.Duration", {.type = kString, .pattern = R"(^-?[0-9]+(\.[0-9]{1,9})?s$)"}},
      {"google.protobuf.Empty", {.type = kObject}},
      {"google.protobuf.FieldMask", {.type = kString}},
      {"google.protobuf.ListValue", Schema::list_of(kAnyValue)},
      {"google.protobuf.Struct", kAnyObject},
      {"google.protobuf.Timestamp", kTime},
      {"google.protobuf.Value", kAnyValue},
      {"k8s.io.apimachinery.pkg.api.resource.Quantity", {.int_or_string = true}},
      {"k8s.io.apimachinery.pkg.apis.meta.v1.Duration", {.type = kString}},
      {"k8s.io.apimachinery.pkg.apis.meta.v1.MicroTime", kTime},
      {"k8s.io.apimachinery.pkg.apis.meta.v1.Time", kTime},
      {"k8s.io.apimachinery.pkg.runtime.RawExtension", kAnyObject},
      {"k8s.io.apimachinery.pkg.util.intstr.IntOrString", {.int_or_string = true}}};
  if (const auto found = kShapes.find(message.full_name()); found != kShapes.end()) return found->second;
  const bool is_wrapper = message.file()->name() == "google/protobuf/wrappers.proto" && message.field_count() == 1;
  return is_wrapper ? std::optional(scalar_schema(*message.field(0))) : std::nullopt;
}

}  // namespace kedge

#include "daemon/api/kubernetes/bodies.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>

#include "reconcilers/schema/allowance.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

// The numbers are those of generated.proto in k8s.io/api and k8s.io/apimachinery.
struct WireField {
  enum class Type { kText, kTexts, kBytes, kFlag, kTextMap, kBytesMap, kMessage };
  int number = 0;
  std::string_view name;
  Type type = Type::kText;
  std::vector<WireField> fields;
};
using Layout = std::vector<WireField>;
using enum WireField::Type;

std::optional<Layout> layout_of(std::string_view kind) {
  const WireField metadata = {1,
                              "metadata",
                              kMessage,
                              {{1, "name"},
                               {3, "namespace"},
                               {5, "uid"},
                               {6, "resourceVersion"},
                               {11, "labels", kTextMap},
                               {12, "annotations", kTextMap}}};
  if (kind == kNamespaceKind) return Layout(1, metadata);
  if (kind == kSecretKind)
    return Layout{metadata, {2, "data", kBytesMap}, {3, "type"}, {4, "stringData", kTextMap}, {5, "immutable", kFlag}};
  if (kind != "DeleteOptions") return std::nullopt;
  return Layout{{2, "preconditions", kMessage, {{1, "uid"}, {2, "resourceVersion"}}},
                {3, "orphanDependents", kFlag},
                {4, "propagationPolicy"},
                {5, "dryRun", kTexts}};
}

std::optional<json::object> decode(const std::string& bytes, const Layout& layout);

bool take(const UnknownField& given, const WireField& field, json::object& object) {
  if (given.type() != (field.type == kFlag ? UnknownField::TYPE_VARINT : UnknownField::TYPE_LENGTH_DELIMITED))
    return false;
  if (field.type == kFlag) {
    object[field.name] = given.varint() != 0;
    return true;
  }
  const auto& bytes = given.length_delimited();
  // Go writes a text that is unset as an empty one.
  if (field.type == kText && bytes.empty()) return true;
  auto& slot = object[field.name];
  if (field.type == kText || field.type == kBytes) {
    slot = json::string(field.type == kText ? bytes : to_base64(bytes));
  } else if (field.type == kTexts) {
    (slot.is_array() ? slot.get_array() : slot.emplace_array()).emplace_back(bytes);
  } else if (field.type == kMessage) {
    auto inner = decode(bytes, field.fields);
    if (!inner) return false;
    slot = std::move(*inner);
  } else {
    const auto entry = decode(bytes, {{1, "key"}, {2, "value", field.type == kBytesMap ? kBytes : kText}});
    if (!entry) return false;
    (slot.is_object() ? slot.get_object() : slot.emplace_object())[text_at(*entry, "key")] = text_at(*entry, "value");
  }
  return true;
}

std::optional<json::object> decode(const std::string& bytes, const Layout& layout) {
  UnknownFieldSet message;
  if (!message.ParseFromString(bytes)) return std::nullopt;
  json::object object;
  for (int i = 0; i < message.field_count(); ++i) {
    const auto field = std::ranges::find(layout, message.field(i).number(), &WireField::number);
    if (field != layout.end() && !take(message.field(i), *field, object)) return std::nullopt;
  }
  return object;
}

std::expected<json::object, HttpResponse> read_protobuf(std::string_view body) {
  constexpr std::string_view kMagic("k8s\0", 4);
  const auto broken = std::unexpected(failure(400, "BadRequest", "the body is not an object in Kubernetes's protobuf"));
  if (!body.starts_with(kMagic) || body.size() > limits::kObjectBytes) return broken;
  const auto envelope = decode(std::string(body.substr(kMagic.size())),
                               {{1, "type", kMessage, {{1, "apiVersion"}, {2, "kind"}}}, {2, "raw"}});
  if (!envelope) return broken;
  const auto layout = layout_of(text_at(*envelope, "type.kind"));
  if (!layout) return std::unexpected(failure(415, "UnsupportedMediaType", "send this kind as JSON or YAML"));
  auto object = decode(text_at(*envelope, "raw"), *layout);
  if (!object) return broken;
  for (const auto& pair : object_of(find(*envelope, "type"))) (*object)[pair.key()] = pair.value();
  // Text that is not UTF-8 could be stored, and never read again.
  if (!parse_json(to_text(*object))) return broken;
  return std::move(*object);
}

}  // namespace

std::string media_type(const ApiRequest& request) {
  const auto type = header(request.headers, "Content-Type");
  return lower(trim(type.substr(0, type.find(';'))));
}

std::expected<json::object, HttpResponse> read_body(const ApiRequest& request) {
  if (media_type(request) == "application/vnd.kubernetes.protobuf") return read_protobuf(request.body);
  const bool is_json = trim(request.body.substr(0, 64)).starts_with('{');
  Allowance allowance;
  auto documents = is_json ? read_json(request.body, "body", Lines::kOfAllValues, allowance)
                           : read_yaml(request.body, "body", Lines::kOfAllValues, allowance);
  if (documents && documents->size() == 1 && documents->front().value.is_object())
    return std::move(documents->front().value.get_object());
  return std::unexpected(failure(400, "BadRequest", documents ? "the body must hold one object" : documents.error()));
}

}  // namespace kedge::kubernetes

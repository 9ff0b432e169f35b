#include "reconcilers/core/status.h"

#include <google/protobuf/util/time_util.h>

#include "reconcilers/core/leaves.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {

void set_status(pb::Findings& findings, const pb::ObjectState& object, std::string_view reason, std::string message,
                bool lasting, std::int64_t now_ms) {
  const auto& before = object.findings().status();
  auto& status = *findings.mutable_status();
  status.set_ready(reason == reason::kUpToDate);
  status.set_since_ms(before.reason().empty() || before.ready() != status.ready() ? now_ms : before.since_ms());
  status.set_generation(object.generation());
  status.set_reason(std::string(reason));
  status.set_message(std::move(message));
  status.set_lasting(lasting);
}

json::object status_fields(const Kind& kind, const Identity& identity, const json::object& resource) {
  json::value shown = resource;
  visit_sensitive(kind.api().fields(), shown,
                  [](json::value& value, const auto&) { value = json::string(kSensitive); });
  json::object fields;
  for (const auto& field : kind.file().status()) {
    if (field.api().empty()) {
      put(fields, split(field.name(), '.'), json::string(identity.name));
    } else if (const auto* value = find(shown.get_object(), field.api())) {
      put(fields, split(field.name(), '.'), from_wire(*find_api_field(kind.api().fields(), field.api()), *value));
    }
  }
  return fields;
}

json::object status_view(const pb::ObjectState& object) {
  const auto& status = object.findings().status();
  const bool is_new = status.reason().empty();
  json::object condition = {{"type", "Ready"},
                            {"status", status.ready() ? "True" : "False"},
                            {"reason", is_new ? std::string(reason::kPending) : status.reason()},
                            {"message", is_new ? "The resource has yet to be read" : status.message()},
                            {"lastTransitionTime", time_text(is_new ? object.created_ms() : status.since_ms())}};
  json::object view;
  view["conditions"].emplace_array().push_back(std::move(condition));
  if (!is_new) view["observedGeneration"] = status.generation();
  for (auto& pair : parse_object(status.fields()).value_or(json::object())) view[pair.key()] = std::move(pair.value());
  return view;
}

json::object without_secrets(json::object manifest, const Kind* kind) {
  if (!kind) {
    if (auto* data = manifest.if_contains("data")) {
      for (auto& pair : data->as_object()) pair.value() = json::string(kSensitive);
    }
    return manifest;
  }
  json::value shown = std::move(manifest);
  visit_indirect(kind->root(), shown, [](const Field& field, json::value& value, const std::string&) {
    if (field.is_sensitive() && member(&value, "value")) value.get_object()["value"] = json::string(kSensitive);
  });
  return std::move(shown.get_object());
}

json::object object_view(const Object& object) {
  const auto& state = object.state;
  auto view = without_secrets(object.manifest, object.kind);
  auto& metadata = view["metadata"].as_object();
  metadata["uid"] = state.uid();
  metadata["resourceVersion"] = std::to_string(state.resource_version());
  metadata["generation"] = state.generation();
  metadata["creationTimestamp"] = time_text(state.created_ms());
  if (is_deleting(state)) metadata["deletionTimestamp"] = time_text(state.deleted_ms());
  if (object.kind) view["status"] = status_view(state);
  if (object.key.kind == kNamespaceKind) view["status"] = {{"phase", is_deleting(state) ? "Terminating" : "Active"}};
  return view;
}

std::string time_text(std::int64_t time_ms, bool with_fraction) {
  using google::protobuf::util::TimeUtil;
  return TimeUtil::ToString(TimeUtil::MillisecondsToTimestamp(with_fraction ? time_ms : time_ms / 1000 * 1000));
}

}  // namespace kedge

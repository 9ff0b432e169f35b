#include "reconcilers/core/status.h"

#include <fmt/format.h>
#include <google/protobuf/util/time_util.h>

#include "reconcilers/core/leaves.h"
#include "reconcilers/schema/meaning.h"

namespace kedge {
namespace {

// Crossplane tells apart whether the resource can be used (Ready) and whether the reconciler gets on (Synced).
void speak_crossplane(const pb::ObjectState& object, json::array& conditions) {
  const auto& findings = object.findings();
  const auto& why = findings.status().reason();
  const bool gets_on = why.empty() || why == reason::kUpToDate || why == reason::kUpdating || why == reason::kDeleting;
  auto synced = conditions.front().get_object();
  synced["type"] = "Synced";
  synced["status"] = gets_on ? "True" : "False";
  synced["reason"] = gets_on ? "ReconcileSuccess" : why == reason::kPaused ? "ReconcilePaused" : "ReconcileError";

  auto& ready = conditions.front().get_object();
  const bool is_available = findings.usable() && !is_deleting(object);
  ready["status"] = is_available ? "True" : "False";
  const bool is_being_made = gets_on && !findings.has_settled();
  ready["reason"] = is_deleting(object) ? "Deleting"
                    : is_available      ? "Available"
                    : is_being_made     ? "Creating"
                                        : "Unavailable";
  conditions.push_back(std::move(synced));
}

void replace_base_path(json::value& value, std::string_view from, std::string_view to) {
  if (auto* items = value.if_array()) {
    for (auto& item : *items) replace_base_path(item, from, to);
  } else if (auto* object = value.if_object()) {
    for (auto& pair : *object) replace_base_path(pair.value(), from, to);
  } else if (auto link = text_of(&value); link.starts_with("https://")) {
    const auto path = std::min(link.find('/', link.find("//") + 2), link.size());
    if (link.substr(path).starts_with(from)) value = json::string(link.replace(path, from.size(), to));
  }
}

json::object fields_of(const google::protobuf::RepeatedPtrField<pb::StatusField>& wanted, const ApiFields& known,
                       const Identity& identity, const json::object& resource);

json::value shown_in_status(const pb::StatusField& field, const pb::ApiField* api, const Identity& identity,
                            const json::value& value, bool is_item) {
  if (field.fields().empty() || !api) {
    if (field.as_text()) return json::string(value.is_string() ? text_of(&value) : to_text(value));
    return api ? from_wire(*api, value) : value;
  }
  if (is_item || api->shape() == pb::ApiField::SINGLE)
    return fields_of(field.fields(), api->fields(), identity, object_of(&value));
  auto all = value;
  if (auto* items = all.if_array()) {
    for (auto& item : *items) item = shown_in_status(field, api, identity, item, true);
  } else if (auto* entries = all.if_object()) {
    for (auto& entry : *entries) entry.value() = shown_in_status(field, api, identity, entry.value(), true);
  }
  return all;
}

json::object fields_of(const google::protobuf::RepeatedPtrField<pb::StatusField>& wanted, const ApiFields& known,
                       const Identity& identity, const json::object& resource) {
  json::object fields;
  for (const auto& field : wanted) {
    if (field.by_code() || !field.lacking().empty()) continue;
    if (field.api().empty()) {
      put(fields, field.name(),
          json::string(expand(field.value().empty() ? "{name}" : field.value(), identity.parameters)));
    } else if (const auto* value = find(resource, field.api())) {
      put(fields, field.name(), shown_in_status(field, find_api_field(known, field.api()), identity, *value, false));
    }
  }
  return fields;
}

}  // namespace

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

void set_drift(pb::Findings& findings, const std::set<std::string, std::less<>>& fields, std::int64_t now_ms) {
  findings.mutable_drift()->Assign(fields.begin(), fields.end());
  if (fields.empty() || findings.drift_since_ms() == 0) findings.set_drift_since_ms(fields.empty() ? 0 : now_ms);
}

json::object status_fields(const Kind& kind, const Identity& identity, const json::object& resource) {
  json::value shown = resource;
  visit_sensitive(kind.fields(), shown,
                  [](json::value& value, const auto&, const auto&) { value = json::string(kSensitive); });
  return fields_of(kind.file().status(), kind.fields(), identity, shown.get_object());
}

void unversion_links(const Object& object, json::object& fields) {
  const auto used = base_path_of(*object.kind, object);
  const auto& own = object.kind->api().base_path();
  if (used == own) return;
  for (auto& pair : fields) replace_base_path(pair.value(), used, own);
}

json::object status_view(const pb::ObjectState& object, const Kind& kind) {
  const auto& status = object.findings().status();
  const bool is_new = status.reason().empty();
  json::object condition = {{"type", "Ready"},
                            {"status", status.ready() ? "True" : "False"},
                            {"reason", is_new ? std::string(reason::kPending) : status.reason()},
                            {"message", is_new ? "The resource has yet to be read" : status.message()},
                            {"lastTransitionTime", time_text(is_new ? object.created_ms() : status.since_ms())}};
  json::object view;
  auto& conditions = view["conditions"].emplace_array();
  conditions.push_back(std::move(condition));
  if (kind.is_crossplane()) speak_crossplane(object, conditions);
  if (!is_new) view["observedGeneration"] = status.generation();
  for (auto& pair : parse_or_empty(status.fields())) view[pair.key()] = std::move(pair.value());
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
    if (auto* secret = inline_secret(field, value)) *secret = json::string(kSensitive);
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
  if (object.kind) view["status"] = status_view(state, *object.kind);
  if (object.key.kind == kNamespaceKind) view["status"] = {{"phase", is_deleting(state) ? "Terminating" : "Active"}};
  return view;
}

std::string time_text(std::int64_t time_ms, bool with_fraction) {
  using google::protobuf::util::TimeUtil;
  return TimeUtil::ToString(TimeUtil::MillisecondsToTimestamp(with_fraction ? time_ms : time_ms / 1000 * 1000));
}

std::string age_text(const std::string& time, std::int64_t now_ms) {
  google::protobuf::Timestamp then;
  if (!google::protobuf::util::TimeUtil::FromString(time, &then)) return "<unknown>";
  const auto seconds = std::max<std::int64_t>(0, now_ms / 1000 - then.seconds());
  for (const auto& [unit, letter] : {std::pair<std::int64_t, char>(86400, 'd'), {3600, 'h'}, {60, 'm'}}) {
    if (seconds >= 2 * unit) return fmt::format("{}{}", seconds / unit, letter);
  }
  return fmt::format("{}s", seconds);
}

}  // namespace kedge

#include "daemon/engine/views.h"

#include "reconcilers/core/pause.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {

json::object key_view(const Key& key) { return {{"kind", key.kind}, {"namespace", key.space}, {"name", key.name}}; }

json::object change_view(const pb::Change& change) {
  json::object view = {{"path", change.path()}};
  view["from"] = parse_json(change.from()).value_or(json::value());
  view["to"] = parse_json(change.to()).value_or(json::value());
  view["cause"] = cause_text(change.cause());
  return view;
}

json::object pause_view(const pb::Pause& pause) {
  auto view = key_view(pause.object().empty() ? Key{.space = pause.namespace_()} : Key::parse(pause.object()));
  view["scope"] = is_of_everything(pause) ? "everything" : pause.object().empty() ? "namespace" : "object";
  view["title"] = scope_text(pause);
  view["caller"] = pause.caller();
  view["reason"] = pause.reason();
  view["since"] = time_text(pause.since_ms());
  if (pause.until_ms() != 0) view["until"] = time_text(pause.until_ms());
  view["summary"] = pause_text(pause);
  return view;
}

json::object request_view(const pb::Intent& intent) {
  json::object view = {{"method", method_of(intent)}, {"url", url_of(intent)}};
  auto& body = view["body"] = parse_json(intent.http().body()).value_or(json::value());
  for (const auto& pointer : intent.http().secrets()) {
    json::error_code error;
    if (auto* secret = body.find_pointer(pointer, error)) *secret = json::string(kSensitive);
  }
  if (!intent.has_sql()) return view;
  auto& statements = body.emplace_object()["statements"].emplace_array();
  for (const auto& statement : intent.sql().statements()) statements.emplace_back(statement.text());
  return view;
}

std::map<std::string, std::string> connection_secret(const Engine& engine, const pb::ObjectState& object) {
  std::map<std::string, std::string> values;
  for (const auto& pair : parse_or_empty(object.findings().connection())) {
    const auto text = text_of(&pair.value());
    if (auto value = pair.key() == "password" ? engine.secret(text) : text) values[pair.key()] = std::move(*value);
  }
  return values;
}

std::string cause_text(pb::Cause cause) { return lower(pb::Cause_Name(cause)); }

}  // namespace kedge

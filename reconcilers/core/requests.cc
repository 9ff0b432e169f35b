#include "reconcilers/core/requests.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/core/leaves.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Stands in the URL until the intent has its number.
constexpr std::string_view kRequestId = "requestId={}";

pb::Intent intent_for(const Kind& kind, pb::Intent::Purpose purpose, const pb::Method& method,
                      const Identity& identity) {
  pb::Intent intent;
  intent.set_purpose(purpose);
  intent.set_starts_operation(kind.api().operations() != pb::SYNCHRONOUS && !method.synchronous());
  intent.mutable_http()->set_method(method.verb());
  auto url = api_url(kind, method.path(), identity.parameters);
  if (method.request_id()) url += (url.contains('?') ? "&" : "?") + std::string(kRequestId);
  intent.mutable_http()->set_url(url);
  return intent;
}

void set_body(pb::Intent& intent, const Kind& kind, const pb::Method& method, const Identity& identity,
              json::object resource, const std::string& mask) {
  auto& call = *intent.mutable_http();
  resource.erase("name");
  if (!method.name_value().empty()) resource["name"] = expand(method.name_value(), identity.parameters);
  json::value body = std::move(resource);
  visit_sensitive(
      kind.api().fields(), body, [&](json::value&, const std::string& pointer) { call.add_secrets(pointer); },
      method.envelope().empty() ? "" : "/" + method.envelope());
  if (!method.envelope().empty()) {
    json::object envelope;
    envelope[method.envelope()] = std::move(body);
    body = std::move(envelope);
  }
  if (method.mask() == pb::Method::IN_BODY) body.get_object()["updateMask"] = mask;
  if (method.mask() == pb::Method::IN_QUERY) {
    call.set_url(call.url() + (call.url().contains('?') ? "&" : "?") + "updateMask=" + mask);
  }
  call.set_body(to_text(body));
}

void add_difference(pb::Intent& intent, const Difference& difference) {
  const auto& change = *intent.add_changes() = difference.change;
  if (!difference.value.empty()) {
    auto& value = *intent.add_values();
    value.set_path(change.path());
    value.set_json(difference.value);
  }
  if (change.harm() == pb::Risk::DESTROYS_DATA) intent.add_risks("destroys data: " + change.path());
  if (change.harm() == pb::Risk::DOWNTIME) intent.add_risks("causes downtime: " + change.path());
  if (change.harm() == pb::Risk::BUYS_CAPACITY) intent.add_risks("buys capacity: " + change.path());
}

// Two intents with one digest set out to do the same, whatever tokens their bodies carry.
void set_digest(pb::Intent& intent) {
  auto aim = fmt::format("{} {}", static_cast<int>(intent.purpose()), intent.destination());
  for (const auto& change : intent.changes()) aim += fmt::format("\n{} {}", change.path(), change.to());
  for (const auto& value : intent.values()) aim += "\n" + value.json();
  intent.set_digest(digest(aim));
}

json::value merge_patch(const json::value* from, const json::value& to) {
  if (!from || !from->is_object() || !to.is_object()) return to;
  json::object patch;
  for (const auto& pair : to.get_object()) {
    const auto* old = member(from, pair.key());
    if (!old || *old != pair.value()) patch[pair.key()] = merge_patch(old, pair.value());
  }
  for (const auto& pair : from->get_object()) {
    if (!to.get_object().contains(pair.key())) patch[pair.key()] = nullptr;
  }
  return patch;
}

json::object update_body(const pb::Method& method, const std::set<std::string>& fields, const json::object& before,
                         const json::object& after) {
  auto body = method.body() == pb::Method::WHOLE ? before : json::object();
  const bool merges = method.body() == pb::Method::MERGE_PATCH;
  for (const auto& name : fields) {
    if (const auto* value = after.if_contains(name)) {
      body[name] = merges ? merge_patch(before.if_contains(name), *value) : *value;
    } else if (merges) {
      body[name] = nullptr;
    } else {
      body.erase(name);
    }
  }
  return body;
}

const pb::Method* method_for(const Kind& kind, const std::string& api_field) {
  const pb::Method* general = nullptr;
  for (const auto& method : kind.api().update()) {
    if (std::ranges::count(method.fields(), api_field) > 0) return &method;
    if (method.fields().empty() && !general) general = &method;
  }
  return general;
}

}  // namespace

std::string api_url(const Kind& kind, std::string_view path, const Parameters& parameters) {
  return "https://" + kind.api().host() + kind.api().base_path() + expand_url(path, parameters);
}

std::string with_query(const std::string& url, std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}={}", url, url.contains('?') ? '&' : '?', name, escape_for_url(value));
}

pb::Intent create_intent(const Kind& kind, const Identity& identity, const Diff& diff) {
  auto intent = intent_for(kind, pb::Intent::CREATE, kind.api().create(), identity);
  const auto nature = kind.file().nature();
  // We choose the id, so a second create is refused as a duplicate. Where that would be costly, we do not lean on it.
  intent.set_repeatable(nature != pb::Kind::PURCHASE && nature != pb::Kind::RUNS_ONCE);
  for (const auto& difference : diff.differences) add_difference(intent, difference);
  if (nature == pb::Kind::PURCHASE && intent.risks().empty()) intent.add_risks("buys capacity");
  for (const auto& [name, value] : diff.query)
    intent.mutable_http()->set_url(with_query(intent.http().url(), name, value));
  set_body(intent, kind, kind.api().create(), identity, diff.resource, "");
  set_digest(intent);
  return intent;
}

std::expected<std::vector<pb::Intent>, std::string> update_intents(const Kind& kind, const Identity& identity,
                                                                   const json::object& live, const Diff& diff) {
  for (const auto& difference : diff.differences) {
    if (!method_for(kind, difference.api_field)) {
      return std::unexpected(difference.change.path() + " cannot change: the API has no call for it");
    }
  }
  const auto before = writable_part(kind.api().fields(), live);
  std::vector<pb::Intent> intents;
  for (const auto& method : kind.api().update()) {
    auto intent = intent_for(kind, pb::Intent::UPDATE, method, identity);
    std::set<std::string> fields;
    std::set<std::string> readable;
    for (const auto& difference : diff.differences) {
      if (method_for(kind, difference.api_field) != &method) continue;
      add_difference(intent, difference);
      fields.insert(difference.api_field);
      if (!difference.field->write_only) readable.insert(difference.api_field);
      const auto [first, last] = diff.displaced.equal_range(difference.api_field);
      for (auto rival = first; rival != last; ++rival) fields.insert(rival->second);
    }
    if (fields.empty()) continue;
    intent.set_repeatable(method.verb() != "POST");
    intent.mutable_witness_fields()->Assign(readable.begin(), readable.end());
    intent.set_witness(witness_of(kind, intent, live));
    set_body(intent, kind, method, identity, update_body(method, fields, before, diff.resource),
             fmt::to_string(fmt::join(fields, ",")));
    set_digest(intent);
    intents.push_back(std::move(intent));
  }
  return intents;
}

pb::Intent move_intent(const Kind& kind, const Identity& from, const Identity& to) {
  const auto& move = kind.api().move();
  pb::Method method;
  method.set_verb("POST");
  method.set_path(move.path());
  auto intent = intent_for(kind, pb::Intent::MOVE, method, from);
  intent.set_destination(to.name);
  const auto parent_of = [](const Identity& identity) {
    const auto& collection = identity.parameters.at("collection");
    return collection.substr(0, collection.rfind('/'));
  };
  json::object body = {{move.destination_field(), parent_of(to)}};
  if (!move.id_field().empty()) body[move.id_field()] = to.parameters.at("id");
  intent.mutable_http()->set_body(to_text(body));

  const auto& fields = kind.spec().fields;
  const auto parent = std::ranges::find_if(fields, [](const auto& field) { return field.spec->reference().parent(); });
  auto& change = *intent.add_changes();
  change.set_path(parent == fields.end() ? "spec" : parent->path);
  change.set_field(change.path());
  change.set_from(to_text(json::value(parent_of(from))));
  change.set_to(to_text(json::value(parent_of(to))));
  set_digest(intent);
  return intent;
}

pb::Intent delete_intent(const Kind& kind, const Identity& identity) {
  auto intent = intent_for(kind, pb::Intent::DELETE, kind.api().delete_(), identity);
  intent.set_cause(pb::DELETION);
  intent.set_repeatable(true);
  if (const auto& loss = kind.file().delete_loses(); !loss.empty()) {
    intent.add_risks("destroys data: " + loss);
  } else if (kind.file().nature() == pb::Kind::HOLDS_DATA) {
    intent.add_risks("destroys data");
  }
  set_digest(intent);
  return intent;
}

void number_intent(pb::Intent& intent, const std::string& uid, std::uint64_t number) {
  intent.set_number(number);
  auto& url = *intent.mutable_http()->mutable_url();
  if (const auto at = url.find(kRequestId); at != std::string::npos) {
    url.replace(at, kRequestId.size(), "requestId=" + uuid_from(fmt::format("{} {}", uid, number)));
  }
}

std::string witness_of(const Kind& kind, const pb::Intent& intent, const json::object& resource) {
  const auto writable = writable_part(kind.api().fields(), resource);
  json::object part;
  for (const auto& name : intent.witness_fields()) {
    if (const auto* value = writable.if_contains(name)) part[name] = *value;
  }
  return digest(canonical(part));
}

}  // namespace kedge

#include "reconcilers/core/requests.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "reconcilers/core/leaves.h"
#include "reconcilers/core/witness.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Stands in the URL until the intent has its number.
constexpr std::string_view kRequestId = "requestId={}";

using Pointers = std::map<std::string, bool>;  // to each secret, and whether it travels in base64

// A kind's code may put a secret of the manifest where the resource has none: in the body of another call.
void find_moved_secrets(const json::value& value, const std::set<std::string>& references, const std::string& pointer,
                        Pointers& found) {
  if (value.is_string() && references.contains(text_of(&value))) found.try_emplace(pointer, false);
  for (const auto& pair : object_of(&value))
    find_moved_secrets(pair.value(), references, child_pointer(pointer, pair.key()), found);
  std::size_t index = 0;
  for (const auto& item : array_of(&value))
    find_moved_secrets(item, references, child_pointer(pointer, std::to_string(index++)), found);
}

void point_at_secrets(const Context& context, const pb::Method& method, json::value& body, pb::HttpCall& call) {
  if (!context.kind.has_secrets()) return;
  std::set<std::string> references = {context.object.state.made_secret()};
  json::value desired = context.desired;
  visit_indirect(context.kind.root(), desired, [&](const Field& field, json::value& value, const std::string&) {
    if (field.is_sensitive()) references.insert(text_of(&value));
  });
  references.erase("");

  Pointers found;
  const auto* unwrapped = find_api_field(context.kind.api().fields(), method.unwrap());
  auto* resource = method.envelope().empty() ? &body : &body.get_object()[method.envelope()];
  visit_sensitive(
      unwrapped ? unwrapped->fields() : context.kind.api().fields(), *resource,
      [&](json::value& value, const std::string& pointer, const pb::ApiField& field) {
        if (!value.get_string().empty()) found[pointer] = field.base64();
      },
      method.envelope().empty() ? "" : "/" + method.envelope());
  find_moved_secrets(body, references, "", found);
  for (const auto& [pointer, is_encoded] : found) {
    call.add_secrets(pointer);
    if (is_encoded) call.add_encoded(pointer);
  }
}

// What is global has no regional host.
std::string host_for(const Kind& kind, const Parameters& parameters) {
  const auto& host = kind.api().host();
  if (!host.contains('{')) return host;
  const auto location = parameters.find("location");
  const bool is_global = location == parameters.end() || location->second == "global";
  if (!is_global) return expand_url(host, {{"location", location->second}, {"region", region_of(location->second)}});
  return host.starts_with('{') ? host.substr(host.find('-') + 1) : host.substr(0, host.find('.')) + ".googleapis.com";
}

std::string mask_name(const pb::Method& method) {
  return method.mask_name().empty() ? "updateMask" : method.mask_name();
}

json::value zero_of(const pb::ApiField& field) {
  if (field.shape() == pb::ApiField::LIST || field.shape() == pb::ApiField::SET) return json::array();
  if (field.shape() == pb::ApiField::MAP || field.type() == pb::ApiField::OBJECT) return json::object();
  if (field.type() == pb::ApiField::BOOL) return false;
  if (!field.values().empty()) return json::string(field.values(0));
  if (field.type() == pb::ApiField::DURATION) return "0s";
  return field.type() == pb::ApiField::STRING ? json::value("") : json::value(0);
}

// Takes out of the resource what the call has in other places, and gives each of those with its value.
json::object take_out_sent(const Kind& kind, const Request& request, json::object& resource) {
  json::object sent;
  for (const auto& send : request.method.send()) {
    if (const auto* value = find(resource, send.from())) {
      sent[send.to()] = *value;
    } else if (const auto* field = find_api_field(kind.api().fields(), send.from());
               field && std::ranges::count(request.mask, send.from()) > 0) {
      sent[send.to()] = zero_of(*field);
    }
  }
  for (const auto& send : request.method.send()) {
    auto path = split(send.from(), '.');
    do {
      erase(resource, path);
      path.pop_back();
    } while (!path.empty() && object_of(find(resource, path)).empty());
  }
  return sent;
}

bool is_directed(const Context& context, const pb::Method::Directive& directive) {
  if (directive.field().empty()) return context.directs(directive.annotation());
  const auto* value = find(context.object.manifest, directive.field());
  return directive.equals().empty() ? is_true(value) : text_of(value) == directive.equals();
}

const pb::Method& create_method(const pb::Api& api, const json::object& resource) {
  const auto fits = [&](const pb::Method& method) {
    const auto* value = find(resource, method.fields(0));
    return value && (method.when().empty() || parse_json(method.when()).value_or(json::value()) == *value);
  };
  const auto found = std::ranges::find_if(api.create_when(), fits);
  return found == api.create_when().end() ? api.create() : *found;
}

json::object body_of(const Kind& kind, const Request& request, const Parameters& parameters) {
  const auto& method = request.method;
  auto body = request.body.value_or(json::object());
  if (request.live) carry(method, *request.live, body);
  const auto sent = take_out_sent(kind, request, body);
  if (!method.unwrap().empty()) body = json::object(object_of(find(body, method.unwrap())));
  if (!method.name_value().empty()) body["name"] = expand(method.name_value(), parameters);
  if (!method.envelope().empty()) body = json::object{{method.envelope(), std::move(body)}};
  for (const auto& pair : sent) put(body, pair.key(), pair.value());
  for (const auto& fill : method.fill()) {
    if (auto value = expand_value(fill.value(), parameters); !value.empty())
      put(body, fill.path(), json::string(value));
  }
  if (method.mask() == pb::Method::IN_BODY) body[mask_name(method)] = fmt::to_string(fmt::join(request.mask, ","));
  return body;
}

std::string url_of(const Context& context, const Request& request, const Parameters& parameters) {
  const auto& method = request.method;
  auto url = api_url(context.kind, context.object, method.path(), parameters);
  const auto add = [&](const std::string& pair) { url += (url.contains('?') ? "&" : "?") + pair; };
  if (method.mask() == pb::Method::IN_QUERY) add(fmt::format("{}={}", mask_name(method), fmt::join(request.mask, ",")));
  for (const auto& [name, value] : request.query) url = with_query(url, name, value);
  for (const auto& directive : method.directives()) {
    if (is_directed(context, directive)) add(directive.parameter() + "=true");
  }
  if (method.request_id()) add(std::string(kRequestId));
  return url;
}

void add_difference(pb::Intent& intent, const Difference& difference) {
  // In the order of Risk::Harm.
  static constexpr std::array kRisks = {
      "", "destroys data: ", "causes downtime: ", "buys capacity: ", "keeps data for less time: "};
  const auto& change = *intent.add_changes() = difference.change;
  if (change.harm() != pb::Risk::NO_HARM) intent.add_risks(kRisks.at(change.harm()) + change.path());
  if (difference.value.empty()) return;
  auto& value = *intent.add_values();
  value.set_path(change.path());
  value.set_json(difference.value);
}

// Two intents with one digest set out to do the same, whatever tokens they carry.
void set_digest(pb::Intent& intent) {
  auto aim = fmt::format("{} {} {} {}", static_cast<int>(intent.purpose()), intent.destination(), intent.label(),
                         intent.changes().empty() ? intent.http().url() : "");
  for (const auto& change : intent.changes())
    aim += fmt::format("\n{} {}", change.path(), change.to() == "null" ? change.from() : change.to());
  for (const auto& value : intent.values()) aim += "\n" + value.json();
  intent.set_digest(digest(aim));
}

}  // namespace

std::string api_url(const Kind& kind, std::string_view path, const Parameters& parameters) {
  return "https://" + host_for(kind, parameters) + kind.api().base_path() + expand_url(path, parameters);
}

std::string api_url(const Kind& kind, const Object& object, std::string_view path, const Parameters& parameters) {
  return joined({"https://", host_for(kind, parameters), base_path_of(kind, object), expand_url(path, parameters)});
}

std::string with_query(const std::string& url, std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}={}", url, url.contains('?') ? '&' : '?', name, escape_for_url(value));
}

const pb::Method& call_labelled(const Kind& kind, std::string_view label) {
  const auto found = std::ranges::find(kind.api().calls(), label, &pb::Method::label);
  if (found == kind.api().calls().end())
    throw std::runtime_error(fmt::format("the file of {} lacks the call {}, which its code needs", kind.name(), label));
  return *found;
}

void carry(const pb::Method& method, const json::object& live, json::object& body) {
  for (const auto& path : method.carry()) {
    if (const auto* value = find(live, path); value && !find(body, path)) put(body, path, *value);
  }
}

pb::Intent intent_of(const Context& context, const Request& request) {
  const auto& api = context.kind.api();
  const auto& method = request.method;
  auto parameters = request.parameters;
  parameters.insert(context.identity.parameters.begin(), context.identity.parameters.end());
  if (!method.fill().empty()) parameters.try_emplace("object", context.object.key.name);

  pb::Intent intent;
  intent.set_purpose(request.purpose);
  intent.set_label(method.label());
  intent.set_starts_operation(api.operations() != pb::SYNCHRONOUS && !method.synchronous());
  intent.set_repeatable(method.verb() != "POST" || method.repeatable());
  if (!api.lock().empty()) intent.set_lock(api.host() + "/" + expand(api.lock(), parameters));
  for (const auto& difference : request.differences) add_difference(intent, difference);
  if (request.purpose == pb::Intent::CREATE) {
    // We choose the id, so a second create is refused as a duplicate. Where that would be costly, we do not lean on it.
    const auto nature = context.kind.file().nature();
    intent.set_repeatable(nature != pb::Kind::PURCHASE && nature != pb::Kind::RUNS_ONCE && !api.server_id());
    if (nature == pb::Kind::PURCHASE && intent.risks().empty()) intent.add_risks("buys capacity");
  }
  if (request.live) {
    intent.mutable_witness_fields()->Assign(request.witnesses.begin(), request.witnesses.end());
    intent.set_witness(witness_of(context.kind, intent, *request.live));
  }

  auto& call = *intent.mutable_http();
  call.set_method(method.verb());
  call.set_url(url_of(context, request, parameters));
  json::value body = body_of(context.kind, request, parameters);
  point_at_secrets(context, method, body, call);
  // Google's custom verbs take an empty object, and Compute's take nothing.
  const bool takes_body = method.verb() == "POST" && method.path().contains(':');
  if (request.body || !body.get_object().empty() || takes_body) call.set_body(to_text(body));
  set_digest(intent);
  return intent;
}

Request create_request(const Context& context, const Diff& diff) {
  Request request{
      .method = create_method(context.kind.api(), diff.resource), .purpose = pb::Intent::CREATE, .query = diff.query};
  auto resource = diff.resource;
  for (const auto& difference : diff.differences) {
    if (difference.field && difference.field->after_create) {
      erase(resource, difference.api_field);
    } else {
      request.differences.push_back(difference);
    }
  }
  request.body = in_api_form(context, std::move(resource));
  request.body->erase("name");
  return request;
}

pb::Intent move_intent(const Context& context, const Identity& from) {
  const auto& move = context.kind.api().move();
  const auto& to = context.identity;
  const auto parent_of = [](const Identity& identity) {
    const auto& collection = identity.parameters.at("collection");
    return collection.substr(0, collection.rfind('/'));
  };
  json::object body = {{move.destination_field(), parent_of(to)}};
  if (!move.id_field().empty()) body[move.id_field()] = to.parameters.at("id");

  Difference difference;
  difference.change.set_path(parent_path(context.kind));
  difference.change.set_field(difference.change.path());
  difference.change.set_from(to_text(json::value(parent_of(from))));
  difference.change.set_to(to_text(json::value(parent_of(to))));
  pb::Method method;
  method.set_verb("POST");
  method.set_path(move.path());
  auto intent = intent_of(context, {.method = method,
                                    .purpose = pb::Intent::MOVE,
                                    .parameters = from.parameters,
                                    .body = body,
                                    .differences = {difference}});
  intent.set_destination(to.name);
  return intent;
}

std::string parent_path(const Kind& kind) {
  const auto& fields = kind.spec().fields;
  const auto parent = std::ranges::find_if(fields, [](const auto& field) { return field.spec->reference().parent(); });
  return parent == fields.end() ? "spec" : parent->path;
}

pb::Intent delete_intent(const Context& context) {
  const auto& file = context.kind.file();
  auto intent = intent_of(context, {.method = file.api().delete_(), .purpose = pb::Intent::DELETE});
  if (!file.delete_loses().empty()) {
    intent.add_risks("destroys data: " + file.delete_loses());
  } else if (file.nature() == pb::Kind::HOLDS_DATA) {
    intent.add_risks("destroys data");
  }
  return intent;
}

void share_request_id(pb::Intent& intent, const pb::HttpCall& earlier) {
  static const RE2 kGivenId("requestId=[-0-9a-f]+");
  if (!intent.has_http()) return;
  auto& call = *intent.mutable_http();
  auto url = earlier.url();
  RE2::Replace(&url, kGivenId, kRequestId);
  if (call.method() == earlier.method() && call.url() == url && call.body() == earlier.body())
    call.set_url(earlier.url());
}

void number_intent(pb::Intent& intent, const std::string& uid, std::uint64_t number) {
  intent.set_number(number);
  if (const auto at = intent.http().url().find(kRequestId); at != std::string::npos) {
    intent.mutable_http()->mutable_url()->replace(at, kRequestId.size(),
                                                  "requestId=" + uuid_from(fmt::format("{} {}", uid, number)));
  }
}

}  // namespace kedge

#include "reconcilers/core/requests.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "reconcilers/core/leaves.h"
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

void carry(const pb::Method& method, const json::object& live, json::object& body) {
  for (const auto& path : method.carry()) {
    if (const auto* value = find(live, path); value && !find(body, path)) put(body, split(path, '.'), *value);
  }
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
  for (const auto& pair : sent) put(body, split(pair.key(), '.'), pair.value());
  for (const auto& fill : method.fill()) {
    if (auto value = expand_value(fill.value(), parameters); !value.empty())
      put(body, split(fill.path(), '.'), json::string(value));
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

// A stale read may give a set in another order.
json::value unordered(json::value value) {
  if (auto* items = value.if_array()) {
    std::multiset<std::string> texts;
    for (auto& item : *items) texts.insert(canonical(unordered(std::move(item))));
    return json::array(texts.begin(), texts.end());
  }
  if (auto* object = value.if_object()) {
    for (auto& pair : *object) pair.value() = unordered(std::move(pair.value()));
  }
  return value;
}

void copy_path(const json::object& from, const std::string& dotted, json::object& to) {
  const auto* value = find(from, dotted);
  value ? put(to, split(dotted, '.'), *value) : erase(to, split(dotted, '.'));
}

// Sorts the differences among the kind's update calls.
class Updates {
 public:
  Updates(const Context& context, const json::object& live, const Diff& diff)
      : context_(context),
        kind_(context.kind),
        live_(live),
        diff_(diff),
        current_(in_api_form(context, writable_part(kind_.fields(), live))),
        final_(in_api_form(context, diff.resource)) {}

  std::expected<std::vector<Request>, Obstacle> requests() {
    for (const auto& difference : diff_.differences) {
      if (!method_for(difference)) {
        return std::unexpected(
            Obstacle{reason::kUpdateFailed, difference.change.path() + " cannot change: the API has no call for it"});
      }
    }
    std::vector<Request> requests;
    auto left = diff_.differences.size();
    for (const auto& method : kind_.api().update()) {
      Request request{.method = method, .live = &live_};
      std::ranges::copy_if(diff_.differences, std::back_inserter(request.differences),
                           [&](const Difference& difference) { return method_for(difference) == &method; });
      if (request.differences.empty()) continue;
      left -= request.differences.size();
      fill(request, left == 0);
      requests.push_back(std::move(request));
    }
    return requests;
  }

 private:
  // The API's own field behind a field or a view.
  std::string in_api(const std::string& dotted) const {
    for (const auto& view : kind_.file().views()) {
      if (covers(view.in_place() ? view.of() : view.field().name(), dotted) && !view.of().empty()) return view.of();
    }
    return dotted;
  }

  json::value new_value(const std::string& dotted) const {
    const auto* value = find(final_, dotted);
    const auto* field = find_api_field(kind_.api().fields(), dotted);
    if (value || !field) return value ? *value : json::value();
    return field->type() == pb::ApiField::BOOL && field->default_().empty() ? json::value(false) : default_of(*field);
  }

  const pb::Method* method_for(const Difference& difference) const {
    const pb::Method* general = nullptr;
    for (const auto& method : kind_.api().update()) {
      const auto names_it = [&](const std::string& field) {
        return (covers(field, in_api(difference.api_field)) || covers(field, difference.api_field)) &&
               (method.when().empty() ||
                parse_json(method.when()) == std::optional<json::value>(std::in_place, new_value(field)));
      };
      if (std::ranges::any_of(method.fields(), names_it)) return &method;
      if (method.fields().empty() && !general) general = &method;
    }
    return general;
  }

  // What the mask names, and what is sent whole, when something at that path changes.
  std::string unit_of(const pb::Method& method, const std::string& path) const {
    for (const auto& field : method.fields()) {
      if (covers(field, path) && field.contains('.')) return field;
    }
    auto end = path.find('.');
    while (end != std::string::npos) {
      const auto* field = find_api_field(kind_.api().fields(), path.substr(0, end));
      if (!field || !field->masked_within()) break;
      end = path.find('.', end + 1);
    }
    return path.substr(0, end);
  }

  void fill(Request& request, bool is_last) {
    const auto& method = request.method;
    std::set<std::string> paths;
    std::set<std::string> witnesses;
    for (const auto& difference : request.differences) {
      paths.insert(in_api(difference.api_field));
      if (!difference.field || !difference.field->write_only) witnesses.insert(difference.api_field);
    }
    for (const auto& [by, displaced] : diff_.displaced) {
      if (std::ranges::any_of(request.differences,
                              [&](const auto& difference) { return covers(by, difference.api_field); })) {
        paths.insert(in_api(displaced));
      }
    }
    // Each call starts from what those before it will have left.
    auto next = is_last ? final_ : current_;
    std::set<std::string> units;
    for (const auto& path : paths) {
      copy_path(final_, path, next);
      units.insert(unit_of(method, path));
    }
    request.mask.assign(units.begin(), units.end());
    request.witnesses.assign(witnesses.begin(), witnesses.end());
    const auto value = new_value(*paths.begin());
    request.parameters["value"] = value.is_string() ? text_of(&value) : to_text(value);
    if (method.body() != pb::Method::NONE) request.body = body(method, units, next);
    current_ = std::move(next);
  }

  json::object body(const pb::Method& method, const std::set<std::string>& units, const json::object& next) const {
    auto body = method.body() == pb::Method::WHOLE ? next : json::object();
    for (const auto& unit : units) {
      const auto* value = find(next, unit);
      if (method.body() != pb::Method::MERGE_PATCH) {
        copy_path(next, unit, body);
      } else if (value || !object_of(find(current_, unit)).empty()) {
        // A map that is emptied loses its keys one by one, since null for all of it is not what every API takes.
        const auto* field = find_api_field(kind_.api().fields(), unit);
        const bool is_map = field && field->shape() == pb::ApiField::MAP;
        put(body, split(unit, '.'),
            value || is_map ? merge_patch(find(current_, unit), value ? *value : json::object()) : json::value());
      } else {
        put(body, split(unit, '.'), nullptr);
      }
    }
    carry(method, next, body);
    carry(method, in_api_form(context_, live_), body);
    body.erase("name");
    return body;
  }

  const Context& context_;
  const Kind& kind_;
  const json::object& live_;
  const Diff& diff_;
  json::object current_;
  const json::object final_;
};

}  // namespace

std::string api_url(const Kind& kind, std::string_view path, const Parameters& parameters) {
  return "https://" + host_for(kind, parameters) + kind.api().base_path() + expand_url(path, parameters);
}

std::string api_url(const Kind& kind, const Object& object, std::string_view path, const Parameters& parameters) {
  return fmt::format("https://{}{}{}", host_for(kind, parameters), base_path_of(kind, object),
                     expand_url(path, parameters));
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
      erase(resource, split(difference.api_field, '.'));
    } else {
      request.differences.push_back(difference);
    }
  }
  request.body = in_api_form(context, std::move(resource));
  request.body->erase("name");
  return request;
}

std::expected<std::vector<Request>, Obstacle> update_requests(const Context& context, const json::object& live,
                                                              const Diff& diff) {
  if (diff.differences.empty()) return {};
  return Updates(context, live, diff).requests();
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

pb::Intent delete_intent(const Context& context, const json::object& /*live*/) {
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

std::string witness_of(const Kind& kind, const pb::Intent& intent, const json::object& resource) {
  // What moves by itself within a field is no sign of our write, unless it is the very field that is named.
  const auto writable = writable_part(kind.fields(), resource);
  json::object part;
  for (const auto& path : intent.witness_fields()) {
    const auto* value = find(writable, path);
    if (!value) value = find(resource, path);
    if (value) part[path] = unordered(*value);
  }
  return digest(canonical(part));
}

}  // namespace kedge

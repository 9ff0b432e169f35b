#include "ops/sandbox/call.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/parse.hpp>
#include <tuple>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"
#include "ops/sandbox/versions.h"

namespace kedge::sandbox {
namespace {

bool is_request_id(std::string_view text) {
  static const RE2 kUuid("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
  return RE2::FullMatch(text, kUuid) && text.find_first_not_of("0-") != std::string_view::npos;
}

std::string_view mask_key(const pb::Method& method) {
  return method.mask_name().empty() ? std::string_view("updateMask") : method.mask_name();
}

bool is_labelled(const Route& route) {
  return route.verb == nullptr && (route.action == Action::kOther || route.action == Action::kRead);
}

bool takes_parameter(const Call& call, std::string_view key, std::string_view value) {
  const Route& route = *call.route;
  const bool reads = route.action == Action::kGet || route.action == Action::kList;
  if (key == "view" && reads && call.kind->rules.has_views) return value == "BASIC" || value == "FULL";
  if (const auto own = route.query.find(key); own != route.query.end()) {
    return own->second.contains('{') || own->second == value;
  }
  if (is_labelled(route) || std::ranges::count(call.kind->rules.query, key) > 0) return true;
  if (key.ends_with("equestedPolicyVersion")) return route.action == Action::kGetPolicy && call.verb == "GET";
  for (const auto& directive : route.method.directives()) {
    if (key == directive.parameter()) return value == "true" || value == "false";
  }
  // Google's client libraries send these two with every call.
  if (key == "alt") return value == "json";
  if (key == "prettyPrint") return value == "true" || value == "false";
  if (key == call.kind->page_size_key() || key == "pageToken") return route.action == Action::kList;
  if (key == mask_key(route.method)) return route.method.mask() == pb::Method::IN_QUERY;
  if (key == "requestId") return route.method.request_id() && is_request_id(value);
  const pb::ApiField* field = find_field(call.kind->api.fields(), key);
  return route.action == Action::kCreate && field != nullptr && field->in_query();
}

// Learns the parameters in `pattern` from a value of the query or the body, which must not contradict what is known.
Verdict learn(Call& call, std::string_view place, const std::string& pattern, std::string_view value) {
  const std::string format = call.kind->in_full(pattern);
  const bool is_hole = format.starts_with('{') && format.find('}') == format.size() - 1;
  const std::string key = is_hole ? format.substr(1, format.size() - 2) : "";
  std::optional<Parameters> given;
  if (is_hole && !call.kind->is_named_by(key)) {
    given = Parameters{{key, std::string(value)}};
  } else if (is_hole && value != kEmptyParameter && key != "id" && key != "project" && key != "scope" &&
             key != kRootKey) {
    const std::string text(value.empty() ? kEmptyParameter : value);
    given = Parameters{{key, boost::replace_all_copy(text, "/", kSlashInParameter)}};
  } else if (value != kEmptyParameter) {
    given = match(format, value);
  }
  const auto agrees = [&](const auto& pair) { return call.parameters.insert(pair).first->second == pair.second; };
  if (given && std::ranges::all_of(*given, agrees)) return {};
  return invalid(fmt::format("\"{}\" is not valid for {}", value, place));
}

Verdict read_url(Call& call, const Url& url) {
  for (auto& [key, value] : call.parameters) {
    auto decoded = percent_decode(value);
    if (!decoded) return std::unexpected(decoded.error());
    value = *std::move(decoded);
  }
  auto query = parse_query(url.query);
  if (!query) return std::unexpected(query.error());
  call.query = *std::move(query);
  for (const auto& [key, pattern] : call.route->query) {
    const std::string_view value = parameter(call.query, key);
    const bool may_lack = call.action == Action::kPoll || (call.action == Action::kCreate && pattern == "{id}");
    if (!pattern.contains('{') || (value.empty() && may_lack)) continue;
    if (Verdict verdict = learn(call, key, pattern, value); !verdict) return verdict;
  }
  for (const auto& [key, value] : call.parameters) {
    if (key == "scope" || key == kRootKey || !value.contains('/') || !call.kind->is_named_by(key)) continue;
    return invalid(fmt::format("the {} \"{}\" must not hold a slash", key, value));
  }
  for (const auto& [key, value] : call.query) {
    if (!takes_parameter(call, key, value)) return invalid(fmt::format("this call does not take ?{}={}", key, value));
  }
  return {};
}

Verdict take_fills(Call& call) {
  const pb::Method& method = call.route->method;
  for (const auto& fill : method.fill()) {
    Verdict verdict = learn(call, fill.path(), fill.value(), text_at(call.body, fill.path()));
    if (!verdict) return verdict;
    erase_at(call.body, fill.path(), Prune::kYes);
    if (fill.path().starts_with(method.envelope() + ".")) object_at(call.body, method.envelope());
  }
  return {};
}

Verdict open_envelope(Call& call) {
  const pb::Method& method = call.route->method;
  call.mask = parameter(call.query, mask_key(method));
  if (method.mask() == pb::Method::IN_BODY) {
    call.mask = text_at(call.body, mask_key(method));
    call.body.erase(mask_key(method));
  }
  for (const std::string& key : call.kind->rules.siblings) {
    copy_at(call.body, call.siblings, key);
    call.body.erase(key);
  }
  if (method.envelope().empty()) return {};
  json::value* content = call.body.if_contains(method.envelope());
  if (content == nullptr || !content->is_object() || call.body.size() != 1) {
    return invalid(fmt::format("the body must hold the resource under \"{}\", and nothing else{}", method.envelope(),
                               method.mask() == pb::Method::IN_BODY ? " but updateMask" : ""));
  }
  json::object resource = std::move(content->get_object());
  call.body = std::move(resource);
  return {};
}

// The body's `name` may be where the id comes from, and must not contradict the URL.
Verdict take_name(Call& call) {
  const pb::Api& api = call.kind->api;
  const std::string& wanted = call.route->method.name_value();
  const std::string given(text_at(call.body, "name"));
  if (wanted.empty()) {
    const pb::ApiField* field = find_field(api.fields(), "name");
    if (given.empty() || field == nullptr || field->output_only()) return {};  // left for `decode` to judge
    if (given != expand(api.name(), call.parameters) && given != parameter(call.parameters, "id")) {
      return invalid(fmt::format("the body's name \"{}\" is not the one in the URL", given));
    }
  } else {
    const std::string format = call.kind->in_full(wanted);
    auto parameters = match(format, given);
    if (parameters) call.parameters.merge(*parameters);
    if (!parameters || given != expand(format, call.parameters)) {
      return invalid(fmt::format("the body's name must be {} as in the URL, not \"{}\"", format, given));
    }
  }
  call.body.erase("name");
  return {};
}

Verdict read_body(Call& call, std::string_view text) {
  const Action action = call.action;
  const bool takes_body = action == Action::kGetPolicy ? call.verb == "POST" : is_write(action);
  if (action == Action::kDelete && call.verb == "POST" && text == "{}") return {};
  if (!takes_body || action == Action::kDelete) {
    return text.empty() ? Verdict() : invalid("this call takes no body");
  }
  auto body = parse_object(text);
  if (!body) return std::unexpected(body.error());
  call.body = *std::move(body);
  if (action != Action::kCreate && action != Action::kUpdate) return {};
  Verdict verdict = call.kind->rules.rewrite == nullptr ? Verdict() : call.kind->rules.rewrite(call);
  if (verdict) verdict = take_fills(call);
  json::object elsewhere;
  for (const auto& send : call.route->method.send()) {
    if (const json::value* value = value_at(call.body, send.to())) elsewhere[send.from()] = json::value(*value);
    erase_at(call.body, send.to(), Prune::kYes);
  }
  if (!elsewhere.empty() && !call.route->method.envelope().empty()) object_at(call.body, call.route->method.envelope());
  if (verdict) verdict = open_envelope(call);
  for (auto& pair : elsewhere) place_at(call.body, pair.key()) = std::move(pair.value());
  if (const std::string& field = call.route->method.unwrap(); !field.empty()) {
    json::object resource;
    place_at(resource, field) = std::move(call.body);
    call.body = std::move(resource);
  }
  return verdict ? take_name(call) : verdict;
}

// Finds the parameters of the name that the URL has no place for.
void complete_name(Call& call, Store& store) {
  const Kind& kind = *call.kind;
  const bool creates = call.action == Action::kCreate;
  if (!kind.api.claim().empty() && !creates) {
    for (const std::string& holder : store.table(kind.type).holders(kind.claim_key(call.parameters))) {
      call.parameters.merge(match(kind.api.name(), holder).value_or(Parameters()));
    }
  }
  for (const std::string_view piece : split(kind.api.name(), '{')) {
    const auto close = piece.find('}');
    if (close == std::string_view::npos) continue;
    const std::string_view key = piece.substr(0, close);
    const std::string_view given = creates ? text_at(call.body, key) : "";
    call.parameters.emplace(key, given.empty() ? kEmptyParameter : given);
  }
  call.name = expand(kind.api.name(), call.parameters);
}

Call read_call(const Kind& kind, const Route& route, Parameters parameters, const HttpRequest& request,
               const Url& url) {
  Call call;
  call.action = route.action;
  call.verb = request.method;
  call.path = route.method.path();
  call.kind = &kind;
  call.route = &route;
  call.base_path = base_path_in(kind, url.path);
  call.parameters = std::move(parameters);
  call.verdict = read_url(call, url);
  if (call.verdict) call.verdict = read_body(call, request.body);
  if (call.verdict) call.verdict = read_version(call);
  return call;
}

// The greater fits better. Several methods can share a URL, and differ only in their query or in what they change.
auto fit_of(const Call& call) {
  const Route& route = *call.route;
  const auto& fields = route.method.fields();
  const auto is_sent = [&](const std::string& field) {
    return call.mask.empty() ? value_at(call.body, field) != nullptr : call.mask.contains(field);
  };
  const auto in_query = [&](const auto& pair) { return call.query.contains(pair.first); };
  return std::tuple(!is_labelled(route) || route.handler != nullptr, route.literals, call.verdict.has_value(),
                    std::ranges::all_of(route.query, in_query), route.query.size(),
                    std::ranges::any_of(fields, is_sent), fields.empty(), !call.kind->yields);
}

constexpr std::array kActionNames = {"get",  "list",  "create", "update", "delete", "move",
                                     "poll", "other", "get",    "get",    "update"};

json::object describe(const CallLog::Entry& entry, std::int64_t n) {
  json::error_code not_json;
  return {{"n", n},
          {"time", entry.time_ms},
          {"method", entry.method},
          {"host", entry.host},
          {"path", entry.target},
          {"body", json::parse(entry.body, not_json)},
          {"status", entry.status},
          {"applied", entry.applied},
          {"resource", entry.resource},
          {"action", name_of(entry.action)},
          {"authorization", entry.authorization},
          {"userProject", entry.user_project}};
}

// A host may hold the location of the resource.
bool answers_at(const Kind& kind, std::string_view host) {
  const std::string_view own = kind.api.host();
  if (const auto service = own.substr(0, own.find('.') + 1); own.ends_with(".rep.googleapis.com"))
    return host.starts_with(service);
  return own.starts_with('{') ? host.ends_with(own.substr(own.find('-') + 1)) : own == host;
}

}  // namespace

std::string_view name_of(Action action) { return kActionNames.at(std::to_underlying(action)); }

std::vector<const Kind*> kinds_at(const Kinds& kinds, std::string_view host) {
  std::vector<const Kind*> found;
  for (const auto& [type, kind] : kinds) {
    if (host.empty() || answers_at(*kind, host)) found.push_back(kind);
  }
  return found;
}

Call parse_call(const std::vector<const Kind*>& kinds, Store& store, const HttpRequest& request, const Url& url) {
  // A name's template can hold an @, which a caller may or may not encode.
  std::string path(url.path);
  for (auto at = path.find("%40"); at != std::string::npos; at = path.find("%40", at)) path.replace(at, 3, "@");
  Call best;
  for (const Kind* each : kinds) {
    const Kind& kind = *each;
    const std::string_view base_path = base_path_in(kind, path);
    if (!path.starts_with(base_path)) continue;
    const std::string routed = kind.api.base_path() + path.substr(base_path.size());
    for (const Route& route : kind.routes) {
      auto parameters = route.method.verb() == request.method ? match(route.path, routed) : std::nullopt;
      if (!parameters) continue;
      Call call = read_call(kind, route, *std::move(parameters), request, url);
      if (best.kind == nullptr || fit_of(call) > fit_of(best)) best = std::move(call);
    }
  }
  if (best.parameters.contains("id") && best.action != Action::kPoll) complete_name(best, store);
  return best;
}

void CallLog::add(Entry entry) {
  if (entries_.size() == kMaxCalls) entries_.pop_front();
  entries_.push_back(std::move(entry));
  ++last_;
}

json::array CallLog::since(std::int64_t n) const {
  const std::int64_t forgotten = last_ - std::ssize(entries_);
  json::array calls;
  for (n = std::max(n, forgotten); n < last_; ++n) calls.emplace_back(describe(entries_[n - forgotten], n + 1));
  return calls;
}

}  // namespace kedge::sandbox

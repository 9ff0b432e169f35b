#include "ops/sandbox/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"

namespace kedge::sandbox {
namespace {

bool is_request_id(std::string_view text) {
  static const RE2 kUuid("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");
  return RE2::FullMatch(text, kUuid) && text.find_first_not_of("0-") != std::string_view::npos;
}

bool takes_parameter(const Call& call, std::string_view key, std::string_view value) {
  const Route& route = *call.route;
  const bool reads = route.action == Action::kGet || route.action == Action::kList;
  if (key == "view" && reads && call.kind->rules.has_views) return value == "BASIC" || value == "FULL";
  if (const auto own = route.query.find(key); own != route.query.end()) {
    return own->second.contains('{') || own->second == value;
  }
  // Google's client libraries send these two with every call.
  if (key == "alt") return value == "json";
  if (key == "prettyPrint") return value == "true" || value == "false";
  if (key == call.kind->page_size_key() || key == "pageToken") return route.action == Action::kList;
  if (key == "updateMask") return route.method.mask() == pb::Method::IN_QUERY;
  if (key == "requestId") return route.method.request_id() && is_request_id(value);
  const pb::ApiField* field = find_field(call.kind->api.fields(), key);
  return route.action == Action::kCreate && field != nullptr && field->in_query();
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
    const std::string_view format = pattern == "{name}" ? call.kind->api.name() : pattern;
    const std::string_view value = parameter(call.query, key);
    if (!format.contains('{') || value.empty()) continue;
    auto given = match(format, value);
    if (!given) return invalid(fmt::format("\"{}\" is not valid for {}", value, key));
    call.parameters.merge(*given);
  }
  for (const auto& [key, value] : call.parameters) {
    if (value.contains('/')) return invalid(fmt::format("the {} \"{}\" must not hold a slash", key, value));
  }
  for (const auto& [key, value] : call.query) {
    if (!takes_parameter(call, key, value)) return invalid(fmt::format("this call does not take ?{}={}", key, value));
  }
  return {};
}

Verdict open_envelope(Call& call) {
  const pb::Method& method = call.route->method;
  call.mask = parameter(call.query, "updateMask");
  if (method.mask() == pb::Method::IN_BODY) {
    call.mask = text_at(call.body, "updateMask");
    call.body.erase("updateMask");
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
    const std::string& format = wanted == "{name}" ? api.name() : wanted;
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
  const Action action = call.route->action;
  if (!is_write(action) || action == Action::kDelete) {
    return text.empty() ? Verdict() : invalid("this call takes no body");
  }
  auto body = parse_object(text);
  if (!body) return std::unexpected(body.error());
  call.body = *std::move(body);
  if (action != Action::kCreate && action != Action::kUpdate) return {};
  const Verdict verdict = open_envelope(call);
  return verdict ? take_name(call) : verdict;
}

constexpr std::array kActionNames = {"get", "list", "create", "update", "delete", "move", "poll", "other"};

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
          {"action", kActionNames.at(std::to_underlying(entry.action))},
          {"authorization", entry.authorization},
          {"userProject", entry.user_project}};
}

}  // namespace

bool serves_host(const Kinds& kinds, std::string_view host) {
  const auto first = kinds.lower_bound(fmt::format("{}/", host));
  return first != kinds.end() && first->second.api.host() == host;
}

Call parse_call(const Kinds& kinds, const HttpRequest& request, const Url& url) {
  for (const auto& [type, kind] : kinds) {
    if (!url.host.empty() && kind.api.host() != url.host) continue;
    for (const Route& route : kind.routes) {
      auto parameters = route.method.verb() == request.method ? match(route.path, url.path) : std::nullopt;
      if (!parameters) continue;
      Call call{.kind = &kind, .route = &route, .parameters = *std::move(parameters)};
      call.verdict = read_url(call, url);
      if (call.verdict) call.verdict = read_body(call, request.body);
      if (call.parameters.contains("id")) call.name = expand(kind.api.name(), call.parameters);
      return call;
    }
  }
  return {};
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

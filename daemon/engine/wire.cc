#include "daemon/engine/wire.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/leaves.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::size_t kLongestPageKept = 2048;  // of an answer that is not JSON
constexpr std::size_t kShortestSoughtWithin = 4;
constexpr std::int64_t kLongestRetryAfterSeconds = 86'400;

// Visits each secret of the call's body with its value. Returns whether the vault had them all.
template <class Visit>
bool visit_secrets(const State& state, const Vault& vault, const pb::HttpCall& call, json::value& body, Visit visit) {
  return std::ranges::all_of(call.secrets(), [&](const std::string& pointer) {
    json::error_code error;
    auto* place = body.find_pointer(pointer, error);
    const auto reference = text_of(place);
    const auto value = reveal(state, vault, reference);
    if (value) visit(*place, *value, std::ranges::count(call.encoded(), pointer) > 0);
    return value.has_value();
  });
}

// In one pass, since a short secret may be a part of the word that replaces it.
std::string without_echoes(std::string_view text, const std::vector<std::string>& echoes) {
  std::string kept;
  while (!text.empty()) {
    const auto echo = std::ranges::find_if(echoes, [&](const std::string& each) { return text.starts_with(each); });
    kept += echo == echoes.end() ? text.substr(0, 1) : kSensitive;
    text.remove_prefix(echo == echoes.end() ? 1 : echo->size());
  }
  return kept;
}

void scrub(json::value& value, const std::vector<std::string>& echoes) {
  if (value.is_string()) value = json::string(without_echoes(text_of(&value), echoes));
  if (auto* items = value.if_array()) {
    for (auto& item : *items) scrub(item, echoes);
  } else if (auto* object = value.if_object()) {
    for (auto& pair : *object) scrub(pair.value(), echoes);
  }
}

std::string in_ascii_json(const std::string& in_json) {
  std::string text;
  for (const char16_t unit : boost::locale::conv::utf_to_utf<char16_t>(in_json))
    text += unit < 0x80 ? std::string(1, static_cast<char>(unit)) : fmt::format("\\u{:04x}", static_cast<int>(unit));
  return text;
}

std::string with_escapes(std::string text, std::initializer_list<std::pair<const char*, const char*>> escapes) {
  for (const auto& [plain, escaped] : escapes) boost::replace_all(text, plain, escaped);
  return text;
}

// Within a longer text, its base64 depends on where it starts, and the characters at its ends on its neighbours.
void add_base64_echoes(const std::string& text, std::vector<std::string>& echoes) {
  std::vector forms = {with_escapes(to_base64(text), {{"=", ""}})};
  for (std::size_t before = 0; before < 3 && text.size() >= kShortestSoughtWithin; ++before) {
    const auto first = (before * 4 + 2) / 3;
    forms.push_back(to_base64(std::string(before, ' ') + text).substr(first, (before + text.size()) * 4 / 3 - first));
  }
  for (const auto& form : forms) echoes.insert(echoes.end(), {form, with_escapes(form, {{"+", "-"}, {"/", "_"}})});
}

// Each way in which an API may quote a secret of the call. The longest is first, since one may hold another.
std::vector<std::string> echoes_of(const State& state, const Vault& vault, const pb::HttpCall& sent) {
  std::vector<std::string> echoes;
  auto request = parse_json(sent.body()).value_or(json::value());
  visit_secrets(state, vault, sent, request, [&](json::value&, const std::string& secret, bool) {
    if (secret.empty()) return;
    const auto quoted = to_text(json::value(secret));
    const auto in_json = quoted.substr(1, quoted.size() - 2);
    // Google's JSON also escapes what means something in a web page.
    const auto for_web = with_escapes(
        in_json, {{"<", "\\u003c"}, {">", "\\u003e"}, {"&", "\\u0026"}, {"=", "\\u003d"}, {"'", "\\u0027"}});
    const auto in_page =
        with_escapes(secret, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
    echoes.insert(echoes.end(), {secret, in_json, for_web, in_ascii_json(in_json), in_page, escape_for_url(secret)});
    add_base64_echoes(secret, echoes);
    add_base64_echoes(in_json, echoes);
  });
  std::erase(echoes, "");
  std::ranges::stable_sort(echoes, std::greater(), &std::string::size);
  return echoes;
}

void seal_body(State& state, const Vault& vault, const Kind& kind, const pb::HttpCall& sent, json::object& body) {
  const auto seal = [&](json::value& value, const std::string&, const pb::ApiField& field) {
    const auto text = text_of(&value);
    if (!text.empty())
      value = json::string(keep_secret(state, vault, field.base64() ? from_base64(text).value_or(text) : text));
  };
  const auto seal_resource = [&](json::value& resource) {
    visit_sensitive(kind.api().fields(), resource, seal);
    // A secret that is sent in another place may come back there.
    for (const auto& send : kind.api().create().send()) {
      const auto* field = find_api_field(kind.api().fields(), send.from());
      const auto* echoed = field && field->sensitive() ? find(object_of(&resource), send.to()) : nullptr;
      if (!echoed) continue;
      auto value = *echoed;
      seal(value, "", *field);
      put(resource.get_object(), send.to(), std::move(value));
    }
  };
  // The resource may be the body, an operation's result, or an item of a listing.
  for (const auto& key : {std::string("response"), kind.api().list().items()}) {
    auto* inner = body.if_contains(key);
    if (!inner) continue;
    inner->is_array() ? static_cast<void>(std::ranges::for_each(inner->get_array(), seal_resource))
                      : seal_resource(*inner);
  }
  json::value whole = std::move(body);
  seal_resource(whole);
  body = std::move(whole.get_object());

  // Only where the API speaks freely: a short secret could also be a part of a name that must still compare.
  const auto echoes = echoes_of(state, vault, sent);
  for (const auto* key : {"error", "warnings", "metadata", "apiWarning", "httpErrorMessage", "statusMessage"}) {
    if (auto* part = body.if_contains(key)) scrub(*part, echoes);
  }
}

std::int64_t retry_after_seconds(const std::string& text, std::int64_t now_ms) {
  if (const auto seconds = parse_integer(text)) return *seconds;
  const auto date = parse_http_date(text);
  return date ? *date - now_ms / 1000 : 0;
}

HttpRequest http_request(const std::string& method, const std::string& url, const std::string& body) {
  HttpRequest request{.method = method, .url = url, .body = body};
  if (!body.empty()) request.headers.emplace_back("Content-Type", "application/json");
  return request;
}

SqlRequest sql_request(const State& state, const Vault& vault, const pb::SqlCall& call) {
  SqlRequest request{.host = call.host(),
                     .address = call.address(),
                     .port = call.port(),
                     .database = call.database(),
                     .user = call.user(),
                     .password = reveal(state, vault, call.password()).value_or(""),
                     .ssl_mode = call.ssl_mode(),
                     .authority = call.authority()};
  for (const auto& statement : call.statements()) request.statements.push_back(statement.text());
  return request;
}

pb::Reply failure_reply(CallFailure failure) {
  pb::Reply reply;
  reply.set_failure(failure.kind == CallFailure::Kind::kLost      ? pb::Reply::LOST
                    : failure.kind == CallFailure::Kind::kRefused ? pb::Reply::REFUSED
                                                                  : pb::Reply::NOT_SENT);
  reply.set_message(std::move(failure.message));
  return reply;
}

pb::Reply sql_reply(State& state, const SqlResponse& response) {
  pb::Reply reply;
  json::object body;
  if (response.sqlstate.empty()) {
    reply.set_sqlstate(std::string(kSqlSuccess));
    auto& rows = body["rows"].emplace_array();
    for (const auto& row : response.rows) {
      auto& values = rows.emplace_back(json::array()).get_array();
      // All databases of a server share its roles, whatever their encodings.
      for (const auto& value : row) is_utf8(value) ? values.emplace_back(value) : values.emplace_back(nullptr);
    }
  } else {
    reply.set_sqlstate(response.sqlstate);
    body["message"] = is_utf8(response.message) ? response.message : "an error whose message is not UTF-8";
    if (response.statement) body["statement"] = *response.statement;
  }
  reply.set_body(state.put_body(to_text(body)));
  return reply;
}

}  // namespace

std::string keep_secret(State& state, const Vault& vault, std::string_view value) {
  auto reference = vault.reference(value);
  if (!state.get(pb::VAULT, reference)) state.put(pb::VAULT, reference, vault.seal(value));
  return reference;
}

std::optional<std::string> reveal(const State& state, const Vault& vault, const std::string& reference) {
  return vault.unseal(reference, state.get(pb::VAULT, reference).value_or(""));
}

std::expected<CallRequest, CallFailure> to_request(const State& state, const Vault& vault, const pb::Intent& intent) {
  if (intent.has_sql()) return sql_request(state, vault, intent.sql());
  const auto& call = intent.http();
  auto request = http_request(call.method(), call.url(), call.body());
  if (call.secrets().empty()) return request;
  auto body = parse_json(call.body()).value_or(json::value());
  const auto fill = [](json::value& place, const std::string& secret, bool is_encoded) {
    place = json::string(is_encoded ? to_base64(secret) : secret);
  };
  if (!visit_secrets(state, vault, call, body, fill)) {
    return std::unexpected(CallFailure{CallFailure::Kind::kRefused, "the vault lacks a secret that the call needs"});
  }
  request.body = to_text(body);
  if (!parse_json(request.body)) {
    return std::unexpected(
        CallFailure{CallFailure::Kind::kRefused, "a secret that the call needs is not UTF-8 text; save it as that"});
  }
  return request;
}

CallRequest to_request(const State& state, const Vault& vault, const Read& read) {
  if (read.sql) return sql_request(state, vault, *read.sql);
  auto request = http_request(read.method, read.url, read.body);
  if (read.token.empty()) return request;
  // A token from a file often ends in a line break.
  request.headers.emplace_back("Authorization", "Bearer " + trim(reveal(state, vault, read.token).value_or("")));
  return OutsideRequest{std::move(request), read.kept_field};
}

pb::Reply to_reply(State& state, const Vault& vault, const Kind& kind, const pb::HttpCall& sent, CallResult result,
                   std::int64_t now_ms) {
  if (!result) return failure_reply(std::move(result.error()));
  if (const auto* response = std::get_if<SqlResponse>(&*result)) return sql_reply(state, *response);
  auto& response = std::get<HttpResponse>(*result);
  pb::Reply reply;
  reply.set_status(response.status);
  const auto seconds = retry_after_seconds(std::string(header(response.headers, "Retry-After")), now_ms);
  reply.set_retry_after_ms(1000 * std::clamp<std::int64_t>(seconds, 0, kLongestRetryAfterSeconds));

  auto text = std::move(response.body);
  if (kind.has_secrets() && !text.empty()) {
    auto body = parse_object(text);
    if (body) seal_body(state, vault, kind, sent, *body);
    text = body ? to_text(*body) : "(not JSON, and left out since it may hold a secret)";
  } else if (!trim(text.substr(0, 16)).starts_with('{') && text.size() > kLongestPageKept) {
    text.resize(kLongestPageKept);
  }
  reply.set_body(state.put_body(std::move(text)));
  return reply;
}

}  // namespace kedge

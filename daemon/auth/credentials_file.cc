#include "daemon/auth/credentials_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "daemon/auth/json_fields.h"
#include "daemon/auth/text_file.h"
#include "daemon/net/ascii.h"
#include "daemon/net/url.h"

namespace kedge::auth {
namespace {

constexpr std::chrono::seconds kMinLifetime{600};
constexpr std::chrono::seconds kMaxLifetime{43200};
constexpr std::size_t kMaxTypeBytes = 40;

// One object of the file. It keeps the first problem and lets reading go on, so that readers need no early exits.
class Fields {
 public:
  Fields(const boost::json::object& object, std::string prefix, std::string& problem)
      : object_(object), prefix_(std::move(prefix)), problem_(problem) {}

  void refuse(std::string_view name, std::string_view why) const {
    if (problem_.empty()) problem_ = fmt::format("cannot be used: {}{} {}", prefix_, name, why);
  }

  // Some tools write null for what they leave out.
  bool has(std::string_view name) const { return object_.contains(name) && !object_.at(name).is_null(); }

  std::string optional(std::string_view name) const {
    if (has(name) && !object_.at(name).is_string()) refuse(name, "must be a string");
    return text_field(object_, name);
  }

  std::string required(std::string_view name) const {
    std::string text = optional(name);
    if (text.empty()) refuse(name, "is missing");
    return text;
  }

  std::vector<std::string> list(std::string_view name) const {
    if (!has(name)) return {};
    const auto* items = object_.at(name).if_array();
    if (items == nullptr || !std::all_of(items->begin(), items->end(), [](auto& item) { return item.is_string(); })) {
      refuse(name, "must be a list of strings");
      return {};
    }
    std::vector<std::string> texts;
    for (const auto& item : *items) texts.emplace_back(item.get_string());
    return texts;
  }

  Fields child(std::string_view name) const {
    if (has(name) && !object_.at(name).is_object()) refuse(name, "must be an object");
    return {object_field(object_, name), fmt::format("{}{}.", prefix_, name), problem_};
  }

  const boost::json::object& object() const { return object_; }

 private:
  const boost::json::object& object_;
  std::string prefix_;
  std::string& problem_;
};

enum class PlainHttp { kLoopback, kLoopbackOrMetadata };

std::string read_url(const Fields& fields, std::string_view name, PlainHttp allowed = PlainHttp::kLoopback) {
  std::string text = fields.optional(name);
  if (text.empty()) return text;
  const auto url = parse_url(text);
  if (!url) {
    fields.refuse(name, url.error());
  } else if (url->login) {
    fields.refuse(name, "must not hold a user name or password");
  } else if (!url->tls && !url->is_loopback()) {
    const bool metadata = url->host == "169.254.169.254" || url->host == "metadata.google.internal";
    if (!metadata || allowed != PlainHttp::kLoopbackOrMetadata) {
      fields.refuse(name, "is plain HTTP, which would expose the credential: use https://");
    }
  }
  return text;
}

Credentials read_service_account(const Fields& fields) {
  std::string email = fields.required("client_email");
  const std::string pem = fields.required("private_key");
  auto key = SigningKey::from_pem(pem);
  if (!key) {
    fields.refuse("private_key", pem.contains("\\n") ? "has its line breaks escaped twice; copy the file unchanged"
                                                     : "is not an unencrypted RSA key in PEM form");
    return {};
  }
  return {.first = ServiceAccountKey{email, fields.optional("private_key_id"), std::move(*key),
                                     read_url(fields, "token_uri")},
          .description = "a key of " + email};
}

Credentials read_authorized_user(const Fields& fields) {
  return {.first = AuthorizedUser{fields.required("client_id"), fields.required("client_secret"),
                                  fields.required("refresh_token"), read_url(fields, "token_uri")},
          .description = "a user's login"};
}

SubjectSource read_subject_source(const Fields& account) {
  const Fields fields = account.child("credential_source");
  // An AWS source has a `url` too, so these come first.
  for (const std::string_view name : {"environment_id", "executable", "certificate"}) {
    if (!fields.has(name)) continue;
    fields.refuse(name, fmt::format("{}is not supported: use a file or url source",
                                    name == "environment_id" ? "(an AWS source) " : ""));
  }
  SubjectSource source{.file = fields.optional("file"), .url = read_url(fields, "url", PlainHttp::kLoopbackOrMetadata)};
  if (source.file.empty() == source.url.empty()) account.refuse("credential_source", "must have either file or url");

  const Fields headers = fields.child("headers");
  for (const auto& entry : headers.object()) {
    if (!entry.value().is_string()) fields.refuse("headers", "must hold strings only");
    source.headers.emplace_back(entry.key(), text_field(headers.object(), entry.key()));
  }

  const Fields format = fields.child("format");
  if (const std::string type = format.optional("type"); type == "json") {
    source.json_field = format.required("subject_token_field_name");
  } else if (!type.empty() && type != "text") {
    format.refuse("type", "must be text or json");
  }
  return source;
}

void add_impersonation(const Fields& fields, Credentials& credentials) {
  constexpr std::string_view kUrl = "service_account_impersonation_url";
  constexpr std::string_view kMethod = ":generateAccessToken";
  Impersonation step{
      .url = read_url(fields, kUrl), .delegates = fields.list("delegates"), .quota_project = credentials.quota_project};
  if (!step.url.ends_with(kMethod)) return fields.refuse(kUrl, "must be a URL that ends in :generateAccessToken");
  step.account = step.url.substr(0, step.url.size() - kMethod.size());
  step.account.erase(0, step.account.rfind('/') + 1);

  constexpr std::string_view kLifetime = "token_lifetime_seconds";
  if (const Fields options = fields.child("service_account_impersonation"); options.has(kLifetime)) {
    step.lifetime = std::chrono::seconds(integer_field(options.object(), kLifetime).value_or(0));
    if (step.lifetime < kMinLifetime || step.lifetime > kMaxLifetime) {
      options.refuse(kLifetime, fmt::format("must be from {} to {}", kMinLifetime.count(), kMaxLifetime.count()));
    }
  }
  credentials.description += " acting as " + step.account;
  credentials.then.push_back(std::move(step));
}

Credentials read_external_account(const Fields& fields) {
  ExternalAccount account{.audience = fields.required("audience"),
                          .subject_token_type = fields.required("subject_token_type"),
                          .source = read_subject_source(fields),
                          .token_url = read_url(fields, "token_url"),
                          .client_id = fields.optional("client_id"),
                          .client_secret = fields.optional("client_secret"),
                          .workforce_project = fields.optional("workforce_pool_user_project")};
  Credentials credentials{.first = std::move(account), .description = "an external account"};
  if (!fields.optional("service_account_impersonation_url").empty()) add_impersonation(fields, credentials);
  return credentials;
}

void refuse_type(const Fields& fields, const std::string& type) {
  if (fields.has("installed") || fields.has("web")) {
    return fields.refuse("type", "is missing: this is an OAuth client's file, and kedge needs a key or a login");
  }
  if (type.empty()) return fields.refuse("type", "is missing");
  const bool is_word =
      type.size() <= kMaxTypeBytes && type.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string::npos;
  fields.refuse("type", fmt::format("{}is not supported: use service_account, authorized_user, external_account or "
                                    "impersonated_service_account",
                                    is_word ? "\"" + type + "\" " : ""));
}

// The JSON parser's limit on depth bounds the recursion.
Credentials read_credentials(const Fields& fields) {
  Credentials credentials;
  if (const std::string type = fields.optional("type"); type == "service_account") {
    credentials = read_service_account(fields);
  } else if (type == "authorized_user") {
    credentials = read_authorized_user(fields);
  } else if (type == "external_account") {
    credentials = read_external_account(fields);
  } else if (type == "impersonated_service_account") {
    if (!fields.has("source_credentials")) fields.refuse("source_credentials", "is missing");
    credentials = read_credentials(fields.child("source_credentials"));
    add_impersonation(fields, credentials);
  } else {
    refuse_type(fields, type);
  }
  // Every call goes to googleapis.com, which must not be shown another cloud's token.
  if (const std::string domain = fields.optional("universe_domain"); !domain.empty() && domain != "googleapis.com") {
    fields.refuse("universe_domain", "is not supported unless it is googleapis.com");
  }
  credentials.quota_project = fields.optional("quota_project_id");
  if (!ascii::is_visible(credentials.quota_project))
    fields.refuse("quota_project_id", "is not a project's id or number");
  return credentials;
}

}  // namespace

std::expected<Credentials, std::string> read_credentials_file(const std::string& path) {
  const auto text = read_text_file(path);
  if (!text) return std::unexpected(text.error());
  return parse_credentials(*text);
}

std::expected<Credentials, std::string> parse_credentials(const std::string& text) {
  if (text.starts_with("-----BEGIN")) return std::unexpected("is a bare PEM key; give the whole JSON key file");
  const auto object = parse_json_object(text);
  if (!object) return std::unexpected(object.error());
  std::string problem;
  Credentials credentials = read_credentials(Fields(*object, "", problem));
  if (!problem.empty()) return std::unexpected(problem);
  return credentials;
}

}  // namespace kedge::auth

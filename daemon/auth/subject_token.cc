#include "daemon/auth/subject_token.h"

#include <filesystem>
#include <utility>

#include "daemon/auth/json_fields.h"
#include "daemon/auth/text_file.h"
#include "daemon/auth/token_answer.h"
#include "daemon/net/ascii.h"

namespace kedge::auth {
namespace {

using Text = std::expected<std::string, std::string>;

// The error completes "the file ..." or "the answer ...".
Text extract(std::string_view text, const std::string& json_field) {
  if (json_field.empty()) {
    text = ascii::trimmed(text);
    return text.empty() ? Text(std::unexpected("is empty")) : Text(text);
  }
  const auto object = parse_json_object(text);
  if (!object) return std::unexpected(object.error());
  std::string token = text_field(*object, json_field);
  if (token.empty()) return std::unexpected("has no text in the field " + json_field);
  return token;
}

Text subject_from_file(const SubjectSource& source) {
  // Opening a pipe would block the thread that runs the whole daemon.
  std::error_code ignored;
  if (std::filesystem::is_other(source.file, ignored)) return std::unexpected("is not a regular file");
  const Text text = read_text_file(source.file);
  return text ? extract(*text, source.json_field) : text;
}

// Another try may work: the issuer may not have written the token yet.
TokenCache::Result or_not_sent(const Text& token, const std::string& subject) {
  if (token) return *token;
  return std::unexpected(CallFailure{CallFailure::Kind::kNotSent, subject + " " + token.error()});
}

}  // namespace

void fetch_subject_token(HttpClient& client, const SubjectSource& source, TokenCache::Done done) {
  if (!source.file.empty())
    return done(or_not_sent(subject_from_file(source), "the subject token file " + source.file));

  client.send({"GET", source.url, source.headers}, [source, done = std::move(done)](const HttpResult& result) {
    Secrets secrets;
    if (const auto query = source.url.find('?'); query != std::string::npos)
      secrets.push_back(source.url.substr(query));
    for (const auto& [name, value] : source.headers) secrets.push_back(value);
    auto body = accepted_body(result, secrets);
    if (body) return done(or_not_sent(extract(*body, source.json_field), "the answer of credential_source.url"));
    body.error().message.insert(0, "credential_source.url: ");
    done(body);
  });
}

}  // namespace kedge::auth

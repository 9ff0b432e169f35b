#include "daemon/auth/lookup.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>

#include "daemon/auth/credentials_file.h"
#include "daemon/net/ascii.h"
#include "daemon/net/url.h"

namespace kedge::auth {
namespace {

using Found = std::expected<Credentials, std::string>;

constexpr std::size_t kMaxQuotedPathBytes = 255;

// An empty variable counts as unset, as unit files and CI systems often leave them so.
std::string variable(const AuthOptions& options, const std::string& name) {
  if (options.environment) return options.environment(name).value_or("");
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

bool exists(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0;
}

// People paste a file's content (plain or in base64) or a token where a path belongs, and an error must not repeat it.
bool may_be_secret(std::string_view path) {
  return path.size() > kMaxQuotedPathBytes || path.contains('{') || path.contains('\n') || path.starts_with("ya29.") ||
         path.starts_with("eyJ") || path.starts_with("ewog");
}

Found from_file(const std::string& path, std::string_view named_by) {
  if (may_be_secret(path) && !exists(path)) {
    return std::unexpected(
        fmt::format("{} must be the path of a file, but seems to hold a credential itself", named_by));
  }
  auto credentials = read_credentials_file(path);
  if (!credentials) {
    return std::unexpected(fmt::format("the credentials file {} (from {}) {}", path, named_by, credentials.error()));
  }
  credentials->description += fmt::format(", in {} (from {})", path, named_by);
  return credentials;
}

Found from_token(std::string_view token) {
  if (token.empty() || !ascii::is_visible(token)) {
    return std::unexpected("GOOGLE_OAUTH_ACCESS_TOKEN must hold the token alone, with no \"Bearer\" and no spaces");
  }
  return Credentials{.first = FixedToken{std::string(token)}, .description = "the token in GOOGLE_OAUTH_ACCESS_TOKEN"};
}

Found from_manifest(const std::string& text) {
  const auto trimmed = ascii::trimmed(text);
  if (!trimmed.empty() && ascii::is_visible(trimmed) && !trimmed.starts_with('{')) {
    return Credentials{.first = FixedToken{std::string(trimmed)}, .description = "a ProviderConfig's token"};
  }
  auto credentials = parse_credentials(text);
  if (!credentials) return std::unexpected("the ProviderConfig's Secret " + credentials.error());
  const auto* key = std::get_if<ServiceAccountKey>(&credentials->first);
  const bool is_googles =
      key && (key->token_url.empty() || key->token_url.starts_with("https://oauth2.googleapis.com/") ||
              key->token_url.starts_with("https://accounts.google.com/"));
  if (is_googles && credentials->then.empty()) return credentials;
  return std::unexpected(
      "the ProviderConfig's Secret must hold a service account's key as Google issues it, or a token");
}

std::string gcloud_file(const AuthOptions& options) {
  constexpr const char* kName = "/application_default_credentials.json";
  if (const std::string folder = variable(options, "CLOUDSDK_CONFIG"); !folder.empty()) return folder + kName;
  const std::string home = variable(options, "HOME");
  return home.empty() ? "" : home + "/.config/gcloud" + kName;
}

Found from_metadata_server(const AuthOptions& options) {
  if (const std::string skip = ascii::lowered(variable(options, "NO_GCE_CHECK")); skip == "true" || skip == "1") {
    return std::unexpected(
        "no credentials were found, and NO_GCE_CHECK rules out the metadata server: give --credentials, set "
        "GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`");
  }
  std::string host = variable(options, "GCE_METADATA_HOST");
  if (host.empty()) host = "metadata.google.internal";
  if (const auto url = parse_url("http://" + host); !url || url->authority != host) {
    return std::unexpected("GCE_METADATA_HOST must read HOST or HOST:PORT");
  }
  return Credentials{.first = MetadataServer{host}, .description = "the metadata server at " + host};
}

}  // namespace

Found find_credentials(const AuthOptions& options) {
  if (!options.given.empty()) return from_manifest(options.given);
  if (!options.credentials_file.empty()) return from_file(options.credentials_file, "the credentials setting");
  if (const std::string token = variable(options, "GOOGLE_OAUTH_ACCESS_TOKEN"); !token.empty()) {
    return from_token(ascii::trimmed(token));
  }
  if (!options.ambient) return Credentials{.description = "none"};
  if (const std::string path = variable(options, "GOOGLE_APPLICATION_CREDENTIALS"); !path.empty()) {
    return from_file(path, "GOOGLE_APPLICATION_CREDENTIALS");
  }
  // A folder that cannot be entered counts as empty: systemd's ProtectHome makes every home directory one.
  if (const std::string path = gcloud_file(options); exists(path)) return from_file(path, "gcloud");
  return from_metadata_server(options);
}

std::expected<std::string, std::string> find_quota_project(const AuthOptions& options, const Credentials& credentials) {
  const bool given = !options.quota_project.empty();
  const std::string project = given ? options.quota_project : variable(options, "GOOGLE_CLOUD_QUOTA_PROJECT");
  if (!ascii::is_visible(project)) {
    return std::unexpected(
        fmt::format("{} is not a project's id or number", given ? "the quota project" : "GOOGLE_CLOUD_QUOTA_PROJECT"));
  }
  return project.empty() ? credentials.quota_project : project;
}

}  // namespace kedge::auth

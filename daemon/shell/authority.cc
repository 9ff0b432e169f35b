#include "daemon/shell/authority.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "daemon/shell/read_file.h"
#include "store/sync.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

constexpr const char* kKeyFile = "authority.pem";
constexpr const char* kListFile = "credentials.json";
constexpr std::size_t kIdLength = 12;
constexpr std::int64_t kListedAfterExpiryMs = std::int64_t{30} * 86'400'000;

// The file appears whole or not at all.
Authority::Status write_private(const fs::path& file, std::string_view text) {
  const auto folder = file.parent_path();
  const auto draft = file.string() + ".new";
  mkdir(folder.c_str(), S_IRWXU);
  const int out = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  if (out >= 0) errno = ENOSPC;  // A short write sets none.
  const bool is_written = out >= 0 && write(out, text.data(), text.size()) == std::ssize(text) && fsync(out) == 0 &&
                          rename(draft.c_str(), file.c_str()) == 0 && sync_path(folder) && sync_path(folder / "..");
  const int error = errno;
  if (out >= 0) close(out);
  if (is_written) return {};
  return std::unexpected(fmt::format("cannot write {}: {}", file.string(), std::strerror(error)));
}

json::object stored_form(const Credential& credential) {
  return {{"user", credential.user},
          {"readOnly", credential.rights.read_only},
          {"namespace", credential.rights.space},
          {"host", credential.host},
          {"issuedBy", credential.issued_by},
          {"issuedMs", credential.issued_ms},
          {"untilMs", credential.until_ms},
          {"revokedMs", credential.revoked_ms}};
}

std::optional<Credential> from_stored_form(std::string_view fingerprint, const json::object& stored) {
  const auto time_at = [&](const char* key) {
    const auto* value = find(stored, key);
    return value && value->is_int64() ? value->get_int64() : 0;
  };
  Credential credential{.id = std::string(fingerprint.substr(0, kIdLength)),
                        .user = text_at(stored, "user"),
                        .rights = {is_true(find(stored, "readOnly")), text_at(stored, "namespace")},
                        .host = text_at(stored, "host"),
                        .issued_by = text_at(stored, "issuedBy"),
                        .issued_ms = time_at("issuedMs"),
                        .until_ms = time_at("untilMs"),
                        .revoked_ms = time_at("revokedMs")};
  // A field that is missing or unknown may have been a limit.
  if (fingerprint.empty() || stored_form(credential) != stored) return std::nullopt;
  return credential;
}

}  // namespace

std::string_view Credential::state(std::int64_t now_ms) const {
  if (revoked_ms != 0) return "revoked";
  return now_ms < until_ms ? "valid" : "expired";
}

std::expected<Authority, std::string> Authority::open(fs::path folder) {
  Authority authority;
  authority.folder_ = std::move(folder);
  const auto damaged = [&](const char* name) {
    return std::unexpected(fmt::format("{} is damaged; remove it, which ends every credential, and issue new ones",
                                       (authority.folder_ / name).string()));
  };
  const auto is_missing = [&](const char* name) {
    return access((authority.folder_ / name).c_str(), F_OK) != 0 && errno == ENOENT;
  };
  if (is_missing(kKeyFile)) return authority;
  const auto pem = read_file(authority.folder_ / kKeyFile);
  if (!pem) return std::unexpected(pem.error());
  auto pair = net::read_key_pair(*pem);
  if (!pair) return damaged(kKeyFile);
  authority.pair_ = std::move(*pair);

  if (is_missing(kListFile)) return authority;
  const auto text = read_file(authority.folder_ / kListFile);
  if (!text) return std::unexpected(text.error());
  const auto list = parse_object(*text);
  if (!list) return damaged(kListFile);
  for (const auto& entry : *list) {
    auto credential = from_stored_form(entry.key(), object_of(&entry.value()));
    if (!credential) return damaged(kListFile);
    authority.credentials_.emplace(entry.key(), std::move(*credential));
  }
  return authority;
}

Authority::Status Authority::establish() {
  if (!pair_.key.empty()) return {};
  auto pair = net::make_authority("kedge authority");
  if (!pair) return std::unexpected(pair.error());
  // The list of an earlier key goes first.
  auto written = save();
  if (written) written = write_private(folder_ / kKeyFile, pair->certificate + pair->key);
  if (written) pair_ = std::move(*pair);
  return written;
}

net::Issued Authority::issue(Credential& credential) {
  auto pair = net::issue_for_client(pair_, credential.user, credential.until_ms);
  if (!pair) return pair;
  const auto fingerprint = net::fingerprint(pair->certificate);
  credential.id = fingerprint.substr(0, kIdLength);
  std::erase_if(credentials_,
                [&](const auto& entry) { return entry.second.until_ms + kListedAfterExpiryMs < credential.issued_ms; });
  credentials_[fingerprint] = credential;
  const auto saved = save();
  if (saved) return pair;
  credentials_.erase(fingerprint);
  return std::unexpected(saved.error());
}

Authority::Status Authority::revoke(const std::vector<std::string>& ids, std::int64_t now_ms) {
  for (auto& [fingerprint, credential] : credentials_) {
    if (credential.revoked_ms == 0 && std::ranges::count(ids, credential.id) > 0) credential.revoked_ms = now_ms;
  }
  return save();
}

Authority::Status Authority::save() const {
  json::object list;
  for (const auto& [fingerprint, credential] : credentials_) list[fingerprint] = stored_form(credential);
  return write_private(folder_ / kListFile, to_text(list));
}

}  // namespace kedge

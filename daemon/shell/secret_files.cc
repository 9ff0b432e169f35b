#include "daemon/shell/secret_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "daemon/engine/views.h"
#include "daemon/shell/log.h"
#include "daemon/shell/read_file.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const auto name = entry->path().filename().string();
    // Not a hidden file, nor an editor's copy: neither could be a part of a Secret's name.
    if (RE2::FullMatch(name, R"([\w-][\w.-]*)")) entries.push_back(entry->path());
  }
  return entries;
}

// A value of one line loses what an editor or `echo` has put round it. Any other stays byte for byte.
std::optional<std::string> secret_in(const fs::path& file) {
  std::error_code error;
  auto read = fs::is_regular_file(file, error) ? read_file(file) : "";
  if (static std::set<fs::path> reported; !read && reported.insert(file).second)
    log_warning("cannot read the secret " + read.error());
  auto text = read.value_or("");
  const auto end = text.find_last_not_of("\r\n") + 1;
  if (text.find('\n') >= end && is_utf8(text)) {
    text.erase(end);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  }
  return trim(text).empty() ? std::nullopt : std::optional(text);
}

std::string secret_named(const std::string& space, const std::string& name) {
  return Key{std::string(kSecretKind), space, name}.text();
}

void apply_secret(Engine& engine, const Key& key, const std::map<std::string, std::string>& values,
                  std::int64_t now_ms) {
  json::object document = {
      {"apiVersion", "v1"}, {"kind", kSecretKind}, {"metadata", {{"name", key.name}, {"namespace", key.space}}}};
  auto& data = document["data"].emplace_object();
  for (const auto& [name, value] : values) data[name] = to_base64(value);
  Problems problems;
  if (auto manifest = validate(document, key.space, engine.world().catalog, problems)) {
    problems = engine.submit({.caller = "the daemon's secret files", .manifests = {std::move(*manifest)}}, now_ms)
                   .verdicts.front()
                   .problems;
  }
  for (const auto& problem : problems.all())
    log_warning(fmt::format("{}, from files: {}: {}", key.title(), problem.path, problem.message));
}

bool share(const fs::path& path, gid_t group, mode_t mode) {
  return (group == static_cast<gid_t>(-1) || chown(path.c_str(), static_cast<uid_t>(-1), group) == 0) &&
         chmod(path.c_str(), mode) == 0;
}

// A reader sees the old value or the new one, and nobody outside the group sees either.
bool write_shared(const fs::path& file, const std::string& value, gid_t group) {
  if (read_file(file) == value) return share(file, group, 0640);
  const auto draft = file.parent_path() / ("." + file.filename().string());
  const int out = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (out < 0) return false;
  const bool written = write(out, value.data(), value.size()) == std::ssize(value);
  close(out);
  return written && share(draft, group, 0640) && rename(draft.c_str(), file.c_str()) == 0;
}

}  // namespace

SecretSources::SecretSources(fs::path folder) : folder_(std::move(folder)) {
  const char* credentials = std::getenv("CREDENTIALS_DIRECTORY");
  for (const auto& file : credentials ? entries_of(credentials) : std::vector<fs::path>()) {
    // Of the three names, only a key can hold an underscore.
    const auto parts = split(file.filename().string(), '_');
    const auto value = parts.size() >= 4 && parts[0] == "secret" ? secret_in(file) : std::nullopt;
    if (value)
      credentials_[secret_named(parts[1], parts[2])][fmt::to_string(fmt::join(parts.begin() + 3, parts.end(), "_"))] =
          *value;
  }
}

void SecretSources::refresh(Engine& engine, std::int64_t now_ms) {
  auto found = credentials_;
  for (const auto& space : folder_.empty() ? std::vector<fs::path>() : entries_of(folder_)) {
    for (const auto& secret : entries_of(space)) {
      for (const auto& file : entries_of(secret)) {
        if (auto value = secret_in(file))
          found[secret_named(space.filename(), secret.filename())][file.filename()] = std::move(*value);
      }
    }
  }
  for (const auto& [key, values] : found) {
    if (seen_ && (*seen_)[key] != values) continue;
    auto all = values;
    all.insert(applied_[key].begin(), applied_[key].end());
    if (std::exchange(applied_[key], all) != all) apply_secret(engine, Key::parse(key), all, now_ms);
  }
  seen_ = std::move(found);
}

std::expected<ConnectionFiles, std::string> ConnectionFiles::open(const Config& config) {
  ConnectionFiles files;
  files.folder_ = config.connection_dir;
  if (!config.connection_group.empty()) {
    const auto* group = getgrnam(config.connection_group.c_str());
    if (!group) return std::unexpected("connectionSecretsGroup: there is no group " + quote(config.connection_group));
    files.group_ = group->gr_gid;
  }
  if (files.folder_.empty()) return files;
  std::error_code error;
  if ((fs::create_directories(files.folder_, error) && !share(files.folder_, files.group_, 0750)) ||
      access(files.folder_.c_str(), W_OK) != 0) {
    return std::unexpected(
        fmt::format("cannot write connection secrets to {}: {}", files.folder_.string(), std::strerror(errno)));
  }
  return files;
}

void ConnectionFiles::update(const Engine& engine, const std::string& key) {
  if (folder_.empty()) return;
  const auto object = load_object(engine.world(), key);
  const auto values = object ? connection_secret(engine, object->state) : std::map<std::string, std::string>();
  const auto& reference = object_of(object ? find(object->manifest, "spec.writeConnectionSecretToRef") : nullptr);
  const auto place =
      reference.empty() ? fs::path() : folder_ / text_at(reference, "namespace") / text_at(reference, "name");
  std::error_code error;
  if (const auto before = std::exchange(written_[key], place); !before.empty() && before != place)
    fs::remove_all(before, error);
  if (place.empty()) written_.erase(key);
  if (place.empty() || values.empty()) return;

  fs::create_directories(place, error);
  bool written = share(place.parent_path(), group_, 0750) && share(place, group_, 0750);
  for (const auto& [name, value] : values) written = written && write_shared(place / name, value, group_);
  if (!written)
    return log_error(fmt::format("cannot write the connection secret {}: {}", place.string(), std::strerror(errno)));
  for (const auto& file : entries_of(place)) {
    // That file may be the last copy of the password.
    if (file.filename() == "password" && object->state.made_secret() == kLostSecret) continue;
    if (!values.contains(file.filename())) fs::remove(file, error);
  }
}

}  // namespace kedge

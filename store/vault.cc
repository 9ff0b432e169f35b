#include "store/vault.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <span>

#include "store/sync.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLeastKeyBytes = 32;
constexpr std::size_t kMostKeyBytes = 4096;
constexpr std::size_t kOverhead = crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES;

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string hex(std::span<const unsigned char> bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

void start_sodium() {
  if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
}

std::string random_key() {
  start_sodium();
  std::array<unsigned char, kLeastKeyBytes> bytes{};
  randombytes_buf(bytes.data(), bytes.size());
  return hex(bytes);
}

// The file appears whole or not at all, and is on the disk before anything is sealed under it.
bool write_key(const fs::path& file) {
  const auto draft = file.string() + ".new";
  const auto key = random_key() + "\n";
  const int out = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (out < 0) return false;
  const bool written = write(out, key.data(), key.size()) == std::ssize(key) && fsync(out) == 0;
  close(out);
  return written && rename(draft.c_str(), file.c_str()) == 0 && sync_path(fs::absolute(file).parent_path());
}

std::expected<std::string, std::string> read_key(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  struct stat about{};
  if (!in || stat(file.c_str(), &about) != 0) return std::unexpected(std::strerror(errno));
  // systemd shares a credential through an ACL, whose mask shows as a read bit for root's group.
  const bool shared_with_group = (about.st_mode & S_IRWXG) != 0 && (about.st_uid != 0 || about.st_gid != 0);
  if ((about.st_mode & S_IRWXO) != 0 || shared_with_group) return std::unexpected("others can read it; chmod 600 it");
  std::string key(kMostKeyBytes + 1, '\0');
  in.read(key.data(), std::ssize(key));
  key.resize(in.gcount());
  if (key.size() < kLeastKeyBytes || key.size() > kMostKeyBytes) {
    return std::unexpected(fmt::format("it must hold {} to {} bytes", kLeastKeyBytes, kMostKeyBytes));
  }
  // An editor or a secret store may add or drop the line's end.
  key.erase(key.find_last_not_of("\r\n") + 1);
  return key;
}

}  // namespace

Vault::Vault(std::string_view key_text) {
  start_sodium();
  Key master{};
  crypto_generichash(master.data(), master.size(), bytes_of(key_text), key_text.size(), nullptr, 0);
  crypto_kdf_derive_from_key(fingerprint_key_.data(), fingerprint_key_.size(), 1, "kedgekey", master.data());
  crypto_kdf_derive_from_key(sealing_key_.data(), sealing_key_.size(), 2, "kedgekey", master.data());
}

std::string Vault::make_password() { return "Kp9-" + random_key().substr(0, 32); }

Vault Vault::ephemeral() { return Vault(random_key()); }

std::expected<Vault, std::string> Vault::open(const fs::path& key_file, bool make_key, const Journal& journal) {
  const auto refuse = [&](std::string_view why) {
    return std::unexpected(fmt::format("cannot use the vault key {}: {}", key_file.string(), why));
  };
  std::optional<std::pair<std::string, std::string>> sample;
  journal.scan(pb::VAULT, "", [&](std::string_view reference, std::string_view sealed) {
    sample.emplace(reference, sealed);
    return false;
  });
  if (std::error_code error; make_key && !fs::exists(key_file, error) && !error) {
    if (sample) return refuse("it is missing, and the journal holds secrets that were sealed under it; restore it");
    if (!write_key(key_file)) return refuse(std::strerror(errno));
  }
  const auto key = read_key(key_file);
  if (!key) return refuse(key.error());
  Vault vault(*key);
  if (sample && !vault.unseal(sample->first, sample->second)) {
    return refuse("the journal's secrets were sealed under another key");
  }
  return vault;
}

std::string Vault::reference(std::string_view value) const {
  std::array<unsigned char, crypto_generichash_BYTES_MIN> fingerprint{};
  crypto_generichash(fingerprint.data(), fingerprint.size(), bytes_of(value), value.size(), fingerprint_key_.data(),
                     fingerprint_key_.size());
  return "vault:" + hex(fingerprint);
}

std::string Vault::seal(std::string_view value) const {
  std::string sealed(kOverhead + value.size(), '\0');
  auto* nonce = room_in(sealed);
  randombytes_buf(nonce, crypto_secretbox_NONCEBYTES);
  crypto_secretbox_easy(nonce + crypto_secretbox_NONCEBYTES, bytes_of(value), value.size(), nonce, sealing_key_.data());
  return sealed;
}

std::optional<std::string> Vault::unseal(std::string_view reference, std::string_view sealed) const {
  if (sealed.size() < kOverhead) return std::nullopt;
  std::string value(sealed.size() - kOverhead, '\0');
  const auto box = sealed.substr(crypto_secretbox_NONCEBYTES);
  if (crypto_secretbox_open_easy(room_in(value), bytes_of(box), box.size(), bytes_of(sealed), sealing_key_.data()) !=
          0 ||
      this->reference(value) != reference) {
    return std::nullopt;
  }
  return value;
}

}  // namespace kedge

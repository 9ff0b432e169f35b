#pragma once

#include <array>
#include <expected>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "store/journal.h"

namespace kedge {

// Turns secrets into references that can be journaled and compared, and into rows of the VAULT table.
class Vault {
 public:
  // Reads the key, and holds it against what the journal has sealed. With `make_key`, a missing file is made, unless
  // the journal holds secrets already.
  static std::expected<Vault, std::string> open(const std::filesystem::path& key_file, bool make_key,
                                                const Journal& journal);

  // With a key that nobody keeps, for a run that stores nothing.
  static Vault ephemeral();

  // 128 random bits, in the four classes of character that a password policy may ask for.
  static std::string make_password();

  // A keyed fingerprint: equal for equal values, and no help in guessing one without the key.
  std::string reference(std::string_view value) const;

  std::string seal(std::string_view value) const;
  // Nothing if it was sealed under another key or another reference.
  std::optional<std::string> unseal(std::string_view reference, std::string_view sealed) const;

 private:
  using Key = std::array<unsigned char, 32>;
  explicit Vault(std::string_view key_text);

  Key fingerprint_key_{};
  Key sealing_key_{};
};

}  // namespace kedge

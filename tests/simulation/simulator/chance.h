#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <unordered_map>

namespace kedge::simulator {

// Numbers that follow from a key, the same with every compiler and library.
class Lot {
 public:
  explicit Lot(std::uint64_t key) : key_(key), state_(key) {}

  std::uint64_t key() const { return key_; }
  // One that owes nothing to what has been drawn from this.
  Lot of(std::string_view name) const;

  std::uint64_t next();
  // Both ends can come up.
  std::int64_t between(std::int64_t least, std::int64_t most);
  bool in_thousand(std::int64_t cases) { return between(1, 1000) <= cases; }
  std::int64_t one_of(std::initializer_list<std::int64_t> values);

 private:
  std::uint64_t key_;
  std::uint64_t state_;
};

// Gives each occasion a lot of its own, by what it is about and how often that has come up in the act. So most faults
// stay where they were when the shrinker takes other acts and faults away.
class Occasions {
 public:
  explicit Occasions(std::uint64_t seed) : seed_(seed), act_(seed_) {}

  void begin(std::size_t act);
  Lot next(std::string_view what, std::string_view subject = {});

 private:
  Lot seed_;
  Lot act_;
  std::unordered_map<std::uint64_t, std::uint64_t> times_;
};

// From now on libsodium's randomness, and so the vault's key and the passwords that kedge makes up, follow the seed.
void seed_sodium(std::uint64_t seed);

}  // namespace kedge::simulator

#include "tests/simulation/simulator/chance.h"

#include <sodium.h>

#include <algorithm>
#include <string>

namespace kedge::simulator {
namespace {

Lot& sodium_lot() {
  static Lot lot(0);
  return lot;
}

}  // namespace

// FNV-1a.
Lot Lot::of(std::string_view name) const {
  auto hash = Lot(key_).next();
  for (const unsigned char byte : name) hash = (hash ^ byte) * 0x100000001b3;
  return Lot(Lot(hash).next());
}

// SplitMix64.
std::uint64_t Lot::next() {
  auto mixed = state_ += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
  return mixed ^ (mixed >> 31);
}

std::int64_t Lot::between(std::int64_t least, std::int64_t most) {
  return least + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(most - least + 1));
}

std::int64_t Lot::one_of(std::initializer_list<std::int64_t> values) {
  return std::data(values)[next() % values.size()];
}

void Occasions::begin(std::size_t act) {
  act_ = seed_.of(std::to_string(act));
  times_.clear();
}

Lot Occasions::next(std::string_view what, std::string_view subject) {
  // Request ids and the names of operations depend on all that went before.
  const auto key = act_.of(what).of(subject.substr(0, std::min(subject.find('?'), subject.find("/operations/")))).key();
  return Lot(Lot(key + times_[key]++).next());
}

void seed_sodium(std::uint64_t seed) {
  static randombytes_implementation seeded{.implementation_name = [] { return "seeded"; },
                                           .random = [] { return static_cast<std::uint32_t>(sodium_lot().next()); },
                                           .buf =
                                               [](void* bytes, std::size_t size) {
                                                 std::generate_n(static_cast<unsigned char*>(bytes), size,
                                                                 [] { return sodium_lot().next(); });
                                               }};
  randombytes_set_implementation(&seeded);
  // Its first call draws on them.
  if (sodium_init() < 0) std::abort();
  sodium_lot() = Lot(seed).of("sodium");
}

}  // namespace kedge::simulator

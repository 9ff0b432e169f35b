#pragma once

#include <cstdint>
#include <iterator>

namespace kedge::simulator {

// SplitMix64. The standard distributions differ between libraries, and a seed must mean the same everywhere.
class StoryDice {
 public:
  StoryDice(std::uint64_t seed, std::uint64_t stream) : state_(seed) { state_ = next() ^ (stream * kOdd); }

  std::uint64_t next() {
    auto bits = state_ += kOdd;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  std::size_t below(std::size_t limit) { return next() % limit; }
  bool chance(std::size_t percent) { return below(100) < percent; }

  template <typename Items>
  auto pick(const Items& items) {
    return *std::next(std::begin(items), static_cast<std::ptrdiff_t>(below(std::size(items))));
  }

 private:
  static constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15U;
  std::uint64_t state_;
};

}  // namespace kedge::simulator

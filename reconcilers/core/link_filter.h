#pragma once

#include <bitset>
#include <cstddef>
#include <functional>
#include <string_view>

namespace kedge {

// Tells without a scan that nothing is tied to a target, which is so for most. It may take a target for one that has
// links, but never the other way round. Each text is a row's key in the LINKS table, or begins one, and holds the NUL
// that ends its target.
class LinkFilter {
 public:
  void add(std::string_view key) { bits_.set(place_of(key)); }
  bool may_hold(std::string_view prefix) const { return bits_.test(place_of(prefix)); }

 private:
  // With 100,000 targets, one in twenty of the others is mistaken.
  static constexpr std::size_t kBits = std::size_t{1} << 21;

  static std::size_t place_of(std::string_view text) {
    return std::hash<std::string_view>()(text.substr(0, text.find('\0'))) % kBits;
  }

  std::bitset<kBits> bits_;
};

}  // namespace kedge

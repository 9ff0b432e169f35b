#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace kedge {

// Lets a map with strings for keys be searched with a view.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// Its values move when it grows, and it has no order.
template <class Value>
using ByText = boost::unordered_flat_map<std::string, Value, TextHash, std::equal_to<>>;

// The values that were used last, up to a total weight. A pointer to one is good until the next call.
template <class Value>
class Recent {
 public:
  explicit Recent(std::size_t most_weight) : most_weight_(most_weight) {}

  // Null if nothing is known.
  Value* find(std::string_view key) {
    if (const auto found = newer_.find(key); found != newer_.end()) return &found->second.value;
    const auto found = older_.find(key);
    if (found == older_.end()) return nullptr;
    auto entry = std::move(found->second);
    return put(std::string(key), std::move(entry.value), entry.weight);
  }

  Value* put(std::string key, Value value, std::size_t weight) {
    erase(key);
    if (newer_weight_ > most_weight_ / 2) {
      older_.swap(newer_);
      newer_.clear();
      newer_weight_ = 0;
    }
    newer_weight_ += weight;
    return &newer_.try_emplace(std::move(key), Entry{std::move(value), weight}).first->second.value;
  }

  void erase(std::string_view key) {
    older_.erase(key);
    const auto found = newer_.find(key);
    if (found == newer_.end()) return;
    newer_weight_ -= found->second.weight;
    newer_.erase(found);
  }

 private:
  struct Entry {
    Value value;
    std::size_t weight = 0;
  };

  std::size_t most_weight_;
  ByText<Entry> newer_;
  ByText<Entry> older_;
  std::size_t newer_weight_ = 0;
};

}  // namespace kedge

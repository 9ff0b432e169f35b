#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace kedge {

// Lets a map with strings for keys be searched with a view.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

// The rows of one table that were used last, up to a size. It also remembers that a row is absent.
class RecentRows {
 public:
  using Value = std::optional<std::string>;

  // Null if nothing is known. It is good until the next call.
  const Value* find(std::string_view key) {
    if (const auto found = newer_.find(key); found != newer_.end()) return &found->second;
    const auto found = older_.find(key);
    if (found == older_.end()) return nullptr;
    auto row = older_.extract(found);
    return &put(std::move(row.key()), std::move(row.mapped()));
  }

  const Value& put(std::string key, Value value) {
    if (newer_bytes_ > kMostBytes / 2) {
      older_ = std::exchange(newer_, {});
      newer_bytes_ = 0;
    }
    const auto [row, is_new] = newer_.try_emplace(std::move(key));
    newer_bytes_ += (is_new ? kBytesPerRow + row->first.size() : 0) + size_of(value) - size_of(row->second);
    return row->second = std::move(value);
  }

 private:
  static constexpr std::size_t kMostBytes = std::size_t{4} << 20;
  static constexpr std::size_t kBytesPerRow = 128;

  using Rows = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

  static std::size_t size_of(const Value& value) { return value ? value->size() : 0; }

  Rows newer_;
  Rows older_;  // A row here counts only if `newer_` lacks its key.
  std::size_t newer_bytes_ = 0;
};

}  // namespace kedge

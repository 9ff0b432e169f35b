#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

namespace kedge {

// Lets one object at a time write where the service allows one operation at a time. A key is in one line at most.
class Locks {
 public:
  // Whether the key holds the lock. If not, it stands in line for it. The empty lock is everyone's.
  bool take(const std::string& lock, const std::string& key) {
    if (lock.empty()) return true;
    const auto [place, is_new] = places_.try_emplace(key, lock);
    auto& line = lines_[place->second];
    if (is_new) line.push_back(key);
    return line.front() == key;
  }

  // Gives up the lock or the place in line. Returns whoever holds the lock now, if that has changed.
  std::optional<std::string> leave(const std::string& key) {
    const auto place = places_.extract(key);
    if (!place) return std::nullopt;
    auto& line = lines_.at(place.mapped());
    const bool held = line.front() == key;
    std::erase(line, key);
    if (!line.empty()) return held ? std::optional(line.front()) : std::nullopt;
    lines_.erase(place.mapped());
    return std::nullopt;
  }

 private:
  std::map<std::string, std::deque<std::string>> lines_;
  std::map<std::string, std::string> places_;
};

}  // namespace kedge

#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "proto/state.pb.h"

// What the engine hands to the store.
namespace kedge {

using ChangedRows = std::map<std::string, std::optional<std::string>, std::less<>>;  // No value: erased.
using ChangedTables = std::array<ChangedRows, pb::Table_ARRAYSIZE>;

// Events in a row. As bytes they take a third of the room, which counts in a large apply.
class PackedEvents {
 public:
  void add(const pb::Event& event) { all_.push_back(event.SerializeAsString()); }
  bool empty() const { return all_.empty(); }
  const std::deque<std::string>& bytes() const { return all_; }

  pb::Event take_first() {
    auto event = unpack(all_.front());
    all_.pop_front();
    return event;
  }

  static pb::Event unpack(const std::string& bytes) {
    pb::Event event;
    if (!event.ParseFromString(bytes)) throw std::runtime_error("an event holds text that is not UTF-8");
    return event;
  }

 private:
  std::deque<std::string> all_;
};

// Events and the state that they lead to. The store takes all of it or none.
struct Commit {
  PackedEvents events;
  // The state that made them reads them too, until they are stored.
  std::shared_ptr<const ChangedTables> rows = std::make_shared<ChangedTables>();
  std::uint64_t drop_through_seq = 0;  // The events up to this one go.
};

}  // namespace kedge

#pragma once

#include <map>
#include <string>

#include "reconcilers/core/object.h"

namespace kedge {

// Turns one object's events into a timeline, as docs/commands.md describes it.
class Timeline {
 public:
  // Only the world's bodies and kinds are used.
  Timeline(const World& world, const Key& key)
      : state_(world.state), key_(key.text()), kind_(world.catalog.find(key.kind)) {}

  // Takes the object's events in order, and among them those of its target, if it has one, and those of no object.
  void add(const pb::Event& event);
  json::array take() { return std::move(entries_); }

 private:
  json::object& open(const pb::Event& event, std::string_view type, std::string summary);
  void applied(const pb::Event& event);
  void paused(const pb::Event& event);
  void decided(const pb::Event& event);
  void write(const pb::Event& event);
  void answer(const pb::Event& event);

  const State& state_;
  std::string key_;
  const Kind* kind_;
  json::array entries_;
  json::object manifest_;
  pb::Findings findings_;
  bool is_in_write_ = true;  // The last write, if a target made it, was for this object too.
  std::string asker_;        // who made the apply or the delete that the object serves
  std::map<std::string, pb::HttpAnswer> readings_;
};

}  // namespace kedge

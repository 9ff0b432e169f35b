#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "daemon/engine/budgets.h"
#include "reconcilers/core/state.h"
#include "reconcilers/core/step.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

namespace kedge {

// The objects whose next read a listing could stand in for, by that listing, and when each listing is due.
//
// A listing only ever confirms. It says that a resource is just as it was last read; of one that differs or is missing
// it says nothing, and that is read by itself. So no listing, however stale or partial, can lead to a write.
class Collections {
 public:
  // What the members of one collection have in common.
  struct Source {
    std::string url;
    std::string space;
    std::string credentials;
    std::int64_t interval_ms = 0;  // 0 in a plan, which lists once
    const Kind* kind = nullptr;
    Lane lane;

    // It is unlike any object's key.
    std::string id() const;
  };

  struct Entry {
    std::string name;       // the last segment of its item's name
    std::uint64_t seq = 0;  // of its last read; 0 in a plan, where it has had none
    std::string body;       // the hash of what that read gave
    std::int64_t read_ms = 0;
    bool is_due = false;
  };

  // What the engine is to do.
  struct Work {
    std::vector<std::string> to_list;   // the ids of collections that want a turn for their next page
    std::vector<std::string> to_read;   // These have left, and must be read by themselves.
    std::vector<std::string> released;  // These have left, and go by their own times again.
    std::vector<std::string> unchanged;
    std::vector<std::pair<std::string, std::string>> found;  // each key of a plan, with its item
  };

  explicit Collections(std::size_t least_listed) : least_listed_(least_listed) {}

  // Returns whether the collection will say when the object is to be read. If not, the object keeps its own time.
  bool join(const State& state, const std::string& key, const Source& source, const Entry& entry, std::int64_t now_ms);
  void leave(const std::string& key);
  // The object's own time has come. Returns whether it is a member, and so waits to hear from its collection.
  bool await(const std::string& key, std::int64_t now_ms);

  // Takes up the collections that were due by `due_ms`.
  Work advance(std::int64_t due_ms, std::int64_t now_ms);
  std::int64_t wake_ms() const { return agenda_.empty() ? kNever : agenda_.begin()->first; }
  bool has_members() const { return !members_.empty(); }

  // Null if the id is not that of a collection.
  const Source* source(const std::string& id) const;
  bool is_amid_pages(const std::string& id) const { return collections_.at(id).round->pages != 0; }
  // The URL of the page that is sent now. If all members have left, there is none, and the collection may be gone.
  std::optional<std::string> send_page(const std::string& id);
  // `bodies` holds the answer's. It fills in the event.
  Work take_page(const std::string& id, const State& bodies, const pb::Reply& answer, std::int64_t now_ms,
                 pb::Listed& event);

 private:
  struct Collection;

  struct Member {
    Collection* collection = nullptr;
    std::string name;
    std::uint64_t seq = 0;
    std::pair<std::uint64_t, std::uint64_t> digest;
    std::int64_t trusted_until_ms = 0;
    std::uint32_t round = 0;  // the last that has judged it, or that began before it joined
  };
  using Members = std::unordered_map<std::string, Member>;

  // One listing, from its first page to its last.
  struct Round {
    bool has_begun = false;
    std::uint32_t pages = 0;
    std::string token;
    std::size_t unjudged = 0;
    std::size_t matched = 0;
    std::size_t differing = 0;
    std::uint32_t failures = 0;
    std::int64_t failing_since_ms = 0;
    std::int64_t retry_ms = kNever;
  };

  struct Collection {
    Source source;
    std::string id;
    std::map<std::string_view, Members::value_type*> members;  // by name
    std::set<std::string_view> waiting;                        // the names of those whose time has come
    std::int64_t waiting_since_ms = 0;
    std::optional<Round> round;
    std::uint32_t rounds = 0;
    std::uint32_t last_pages = 0;
    std::int64_t next_round_ms = kNever;  // while its members keep no times of their own
    std::int64_t barred_until_ms = 0;
    bool has_failed = false;       // its last round
    bool was_vain = false;         // Its last whole round confirmed hardly any.
    std::int64_t due_ms = kNever;  // in the agenda

    bool is_listed() const { return round || next_round_ms != kNever; }
    bool is_to_judge(const Member& member) const { return round && round->has_begun && member.round < rounds; }
  };

  void take_up(Collection& collection, std::int64_t now_ms, Work& work);
  void judge(Collection& collection, const json::array& items, std::int64_t now_ms, Work& work);
  void end_round(Collection& collection, std::int64_t now_ms, Work& work, pb::Listed& event);
  void give_up(Collection& collection, std::int64_t intervals, std::int64_t now_ms, Work& work);
  template <class Test>
  void expel(Collection& collection, Test test, std::vector<std::string>& keys);
  void remove(Members::value_type& member);
  static void begin_waiting(const Member& member, std::int64_t now_ms);
  // It erases a collection that has nothing left to remember.
  void schedule(Collection& collection);

  std::size_t least_listed_;
  Members members_;
  std::unordered_map<std::string, Collection> collections_;
  std::set<std::pair<std::int64_t, std::string_view>> agenda_;
};

}  // namespace kedge

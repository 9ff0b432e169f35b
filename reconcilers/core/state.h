#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "proto/state.pb.h"
#include "reconcilers/core/recent_rows.h"

namespace kedge {

// Ordered rows, wherever they are kept.
class Tables {
 public:
  // Returns whether to go on. It must not change the table.
  using Visit = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~Tables() = default;
  virtual std::optional<std::string> get(pb::Table table, std::string_view key) const = 0;
  virtual void scan(pb::Table table, std::string_view prefix, const Visit& visit) const = 0;
};

// How an object is tied to something, in the LINKS table.
enum class Link : char {
  kRefers = 'r',  // to an object's key, or to a claim where the reference is by `external`
  kClaims = 'c',
};

// An object as it was when it was asked for, whatever becomes of it afterwards.
using SharedObject = std::shared_ptr<const pb::ObjectState>;

inline const pb::ObjectState& or_empty(const SharedObject& object) {
  return object ? *object : pb::ObjectState::default_instance();
}

// What the events have led to. It holds in memory only the rows that differ from the tables below it: those that are
// not yet stored or, in a fork, never will be. Even its reads must come from one thread.
class State : public Tables {
 public:
  static constexpr std::size_t kUsualParsed = 1024;

  // It keeps up to `most_parsed` objects as messages, since the next event or decision is mostly about one of the last.
  explicit State(const Tables* below = nullptr, std::size_t most_parsed = kUsualParsed)
      : below_(below), most_parsed_(most_parsed) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  std::optional<std::string> get(pb::Table table, std::string_view key) const override;
  void scan(pb::Table table, std::string_view prefix, const Visit& visit) const override;
  void put(pb::Table table, std::string key, std::optional<std::string> value);

  // Adds the rows that changed since the last call. Once they are stored below, `release` frees them.
  void take_rows(pb::Commit& commit);
  void release();
  // From now on it keeps some stored rows too, so nothing but its own commits may change what is below.
  void keep_recent_rows() { recent_.emplace(); }
  // Frees all that it keeps only for speed.
  void shed() const;

  // Null if there is none.
  SharedObject object(std::string_view key) const;
  void objects(std::string_view key_prefix, const std::function<void(const pb::ObjectState&)>& visit) const;
  // It keeps the links in step, starts from an empty object if there is none, and gives the result.
  // Its `change` must not use the state.
  SharedObject change_object(const std::string& key, const std::function<void(pb::ObjectState&)>& change);
  // It keeps them in step too. `before` or `after` is null where the object comes or goes.
  void replace_object(const pb::ObjectState* before, const pb::ObjectState* after);

  // The keys of the objects that are tied to `target`, in order.
  std::vector<std::string> linked(Link link, std::string_view target) const;

  // Bodies go by their hash, and the empty one by "".
  std::string body(std::string_view hash) const;
  std::string put_body(std::string text);

  pb::Head head() const;
  void put_head(const pb::Head& head);
  pb::Started started() const;
  void put_started(const pb::Started& started);

 private:
  struct Row {
    std::optional<std::string> value;
    bool taken = false;
  };
  using Rows = std::map<std::string, Row, std::less<>>;

  struct Parsed {
    std::shared_ptr<pb::ObjectState> object;
    bool is_ahead = false;  // of its row
  };

  std::optional<std::string> row(pb::Table table, std::string_view key) const;
  Parsed& keep_parsed(std::string_view key, std::shared_ptr<pb::ObjectState> object) const;
  void update_row(const std::string& key, Parsed& parsed) const;
  void update_rows() const;
  void relink(const std::string& key, std::string_view ties_before, std::string_view ties_after);

  const Tables* below_;
  std::size_t most_parsed_;
  mutable std::array<Rows, pb::Table_ARRAYSIZE> tables_;
  mutable std::unordered_map<std::string, Parsed, TextHash, std::equal_to<>> parsed_;
  mutable std::size_t ahead_ = 0;
  mutable std::optional<std::array<RecentRows, pb::Table_ARRAYSIZE>> recent_;
};

}  // namespace kedge

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "proto/commit.h"
#include "proto/state.pb.h"
#include "reconcilers/schema/json.h"

namespace kedge {

class LinkFilter;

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
using SharedBody = std::shared_ptr<const json::object>;

inline const pb::ObjectState& or_empty(const SharedObject& object) {
  return object ? *object : pb::ObjectState::default_instance();
}

// What the events have led to. It holds in memory only the rows that differ from the tables below it: those that are
// not yet stored or, in a fork, never will be. Even its reads must come from one thread.
class State : public Tables {
 public:
  static constexpr std::size_t kUsualParsed = 2048;

  // It keeps up to `most_parsed` objects as messages, since the next event or decision is mostly about one of the last.
  explicit State(const Tables* below = nullptr, std::size_t most_parsed = kUsualParsed);
  ~State() override;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  std::optional<std::string> get(pb::Table table, std::string_view key) const override;
  void scan(pb::Table table, std::string_view prefix, const Visit& visit) const override;
  void put(pb::Table table, std::string key, std::optional<std::string> value);
  void put_rows(const ChangedTables& changes);

  // The rows that changed since the last call. Once they are stored below, `release` takes them back; call that before
  // this again.
  std::shared_ptr<const ChangedTables> take_rows();
  void release();
  // From now on it keeps some stored rows too, so nothing but its own commits may change what is below.
  void keep_recent_rows();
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
  // Empty unless the body is a JSON object.
  SharedBody parsed_body(std::string_view hash) const;
  std::string put_body(std::string text);
  // To move the bodies that a fork has added into another state.
  ChangedRows take_bodies() { return std::exchange(open_[pb::BODIES], {}); }
  void put_bodies(ChangedRows bodies);

  pb::Head head() const;
  void put_head(const pb::Head& head);
  pb::Started started() const;
  void put_started(const pb::Started& started);

 private:
  struct Kept;

  const std::optional<std::string>* own_row(pb::Table table, std::string_view key) const;
  const std::optional<std::string>& row(pb::Table table, std::string_view key) const;
  bool keeps_recent_rows() const { return links_ != nullptr; }
  void scan_rows(pb::Table table, std::string_view prefix, const Visit& visit) const;
  std::shared_ptr<pb::ObjectState> parse_row(std::string_view key) const;
  void update_row(pb::Table table, std::string_view key) const;
  void update_rows() const;
  void relink(const std::string& key, std::string_view ties_before, std::string_view ties_after);

  const Tables* below_;
  std::size_t most_parsed_;
  std::unique_ptr<LinkFilter> links_;  // only while it keeps recent rows
  mutable ChangedTables open_;
  std::shared_ptr<ChangedTables> taken_;  // They lie between the open rows and those below.
  mutable std::unique_ptr<Kept> kept_;
};

}  // namespace kedge

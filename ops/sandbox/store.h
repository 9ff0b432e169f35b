#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/sandbox/change.h"

namespace kedge::sandbox {

struct Kind;

// The circumstances of the request in hand, which all tables share.
struct Moment {
  enum class Writes {
    kLag,        // Reads show them after `stale_ms`.
    kImmediate,  // made by hand
    kDiscarded,
  };
  std::int64_t now_ms = 0;
  std::int64_t stale_ms = 0;
  bool shuffles = false;
  Writes writes = Writes::kLag;
  bool changed = false;                        // A write made a difference, or would have if it was discarded.
  bool lagged = false;                         // A read was shown what has since changed.
  bool partial = false;                        // A listing is to leave something out, and say so.
  Change::Cause cause = Change::Cause::kCall;  // unless the writes are made by hand
};

// The resources of one kind, in the order of their names.
class Table {
 public:
  using Resource = boost::json::object;
  using Indexer = std::function<std::vector<std::string>(const std::string& name, const Resource&)>;
  using Visitor = std::function<bool(const std::string& name, const Resource&)>;  // false to stop
  enum class View { kCurrent, kLagging };

  Table(std::string_view type, Moment& moment, const Watcher& watcher)
      : host_(type.substr(0, type.find('/'))), moment_(&moment), watcher_(&watcher) {}

  // Gives the keys under which `holders` finds a resource.
  void index_by(Indexer indexer) { indexer_ = std::move(indexer); }

  // Null if absent. The pointer is good until that resource is written.
  const Resource* find(std::string_view name, View view = View::kCurrent) const;
  // Visits the names that start with `prefix` and sort after `after`.
  void scan(std::string_view prefix, std::string_view after, View view, const Visitor& visit) const;
  std::vector<std::string> names(std::string_view prefix) const;
  std::vector<std::string> holders(const std::string& key) const;

  // std::nullopt deletes.
  void write(const std::string& name, std::optional<Resource> resource);

 private:
  struct Former {
    std::int64_t replaced_ms = 0;
    std::optional<Resource> resource;
  };
  struct Row {
    std::optional<Resource> current;
    std::vector<Former> formers;  // oldest first
  };

  bool lags(std::int64_t written_ms) const;
  const Resource* shown(const Row& row, View view) const;
  std::vector<std::string> keys_of(const std::string& name, const Row& row) const;
  void forget_formers();

  std::string host_;
  Moment* moment_;
  const Watcher* watcher_;
  Indexer indexer_;
  std::map<std::string, Row, std::less<>> rows_;
  std::set<std::pair<std::string, std::string>> index_;       // key, name
  std::deque<std::pair<std::int64_t, std::string>> lagging_;  // when, name
};

// Every resource. A table goes by its kind's type: the host, a slash and the template of the name.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  Table& table(std::string_view type);
  std::map<std::string, const Kind*, std::less<>>& kinds() { return kinds_; }  // by type
  Moment& moment() { return moment_; }

  // Never the same twice, and the same in every run.
  std::uint64_t next_serial() { return ++serial_; }

  Watcher watcher;
  // What a get still shows of a deleted resource, by its type and name.
  std::map<std::pair<std::string, std::string>, boost::json::object> tombstones;

 private:
  Moment moment_;
  std::map<std::string, Table, std::less<>> tables_;
  std::map<std::string, const Kind*, std::less<>> kinds_;
  std::uint64_t serial_ = 0;
};

}  // namespace kedge::sandbox

// From an HTTP request to a call on one kind, and the record of those calls.
#pragma once

#include <boost/json/array.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>

#include "ops/sandbox/kind.h"

namespace kedge::sandbox {

using Kinds = std::map<std::string, const Kind*, std::less<>>;  // by type

struct Call : Request {
  const Kind* kind = nullptr;  // Null if no route matches.
  const Route* route = nullptr;
  std::string_view base_path;  // of the version of the API that was called
  Verdict verdict;             // The first flaw in its form. What follows is then filled in only as far as it could be.
  Parameters parameters;       // of the name, decoded
  std::string name;            // Empty for a listing, and for a create until it has an id.
  std::int64_t page_size = 0;  // Unless 0, it replaces both the default and the maximum.
  std::string made_id;         // Kept, so that an operation ends with the id that it announced.
};

// As the log spells it.
std::string_view name_of(Action action);

// All of them, if the host is empty.
std::vector<const Kind*> kinds_at(const Kinds& kinds, std::string_view host);

// Looks among the kinds of `url.host`, or among all if that is empty. Of the routes that match, it takes the most
// particular.
Call parse_call(const std::vector<const Kind*>& kinds, Store& store, const HttpRequest& request, const Url& url);

// The latest calls to Google's APIs, numbered from 1. A number is never used again, even after `clear`.
class CallLog {
 public:
  static constexpr std::size_t kMaxCalls = 250'000;

  struct Entry {
    std::int64_t time_ms = 0;
    std::string method;
    std::string host;
    std::string target;
    std::string body;
    std::string authorization;
    std::string user_project;
    std::string resource;
    Action action = Action::kOther;
    int status = 0;
    bool applied = false;
  };

  void add(Entry entry);
  void clear() { entries_.clear(); }

  // Those with a number above `n`.
  json::array since(std::int64_t n) const;

 private:
  std::deque<Entry> entries_;
  std::int64_t last_ = 0;
};

}  // namespace kedge::sandbox

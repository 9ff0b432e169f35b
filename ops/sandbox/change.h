#pragma once

#include <boost/json/object.hpp>
#include <cstdint>
#include <functional>
#include <string_view>

namespace kedge::sandbox {

// A new state of one resource or policy, as it is stored: with its write-only fields, and whatever reads still show.
struct Change {
  enum class Cause {
    kHand,
    kCall,
    kMove,       // A call gives it another name: one change ends the old, and the next begins the new.
    kMeanwhile,  // How it looks while an operation runs, or the undoing of that.
  };

  std::string_view host;
  std::string_view name;
  const boost::json::object* resource = nullptr;  // null if it is gone
  Cause cause = Cause::kCall;
  std::int64_t time_ms = 0;
};

// It must not call the Cloud.
using Watcher = std::function<void(const Change&)>;

}  // namespace kedge::sandbox

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "daemon/net/http.h"
#include "ops/sandbox/change.h"
#include "proto/api.pb.h"

namespace kedge::sandbox {

struct Reply {
  std::optional<HttpResponse> response;  // nullopt: the connection is dropped
  std::chrono::milliseconds delay{0};    // The call has had its effect; this is how long the reply is held back.
  bool met_fault = false;                // It used up a turn of a fault that was ordered.
  bool is_stale = false;                 // It shows something as it was before a write.
  // What the call was, as the log has it.
  std::string_view action;
  std::string resource;
  bool is_write = false;
};

// A stand-in for Google's APIs, and the routes under /sandbox/ that inspect and disturb it (docs/sandbox.md).
// It does no I/O, and the same requests at the same times get the same replies. Use it from one thread.
class Cloud {
 public:
  using Clock = std::function<std::int64_t()>;  // Unix ms

  // Serves the built-in kinds.
  explicit Cloud(Clock clock);
  Cloud(Cloud&&) noexcept;
  Cloud& operator=(Cloud&&) noexcept;
  ~Cloud();

  // Serves one more kind and its parts, in place of any with the same host and name.
  void add_api(const pb::Api& api);

  // The URL is absolute, or a target that goes with a Host header. If there are both, the header names the service.
  Reply handle(const HttpRequest& request);

  // The watcher hears of each change as it happens. An operation has its effect at the first request after its end.
  void watch(Watcher watcher);

  // If set, it sees each logged call to any Cloud of the process, and its HTTP code or 0.
  static inline std::function<void(const HttpRequest&, int status)> tap;

 private:
  Clock clock_;
  std::unique_ptr<struct World> world_;
};

}  // namespace kedge::sandbox

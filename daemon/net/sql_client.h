#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

#include "daemon/net/sql.h"

namespace boost::asio {
class io_context;
class thread_pool;
}  // namespace boost::asio

namespace kedge {

struct SqlClientOptions {
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  std::chrono::milliseconds request_timeout = std::chrono::seconds(60);
  std::size_t max_row_bytes = std::size_t{32} << 20;  // of all the rows of a response
};

// PostgreSQL through libpq, with a connection for each request. It offers no password and no certificate but the
// request's own. Use it from the thread that runs `io`, and keep it for as long as that runs.
class SqlClient {
 public:
  using Done = std::function<void(SqlResult)>;

  SqlClient(boost::asio::io_context& io, SqlClientOptions options);
  ~SqlClient();

  // Calls `done` once, and never from inside this call. If `is_wanted` says no once there is a connection, nothing is
  // sent.
  void send(SqlRequest request, Done done, std::function<bool()> is_wanted = {});

 private:
  boost::asio::io_context& io_;
  SqlClientOptions options_;
  // libpq would look a name up on the caller's thread, and Asio on the one that Google's names need too.
  std::unique_ptr<boost::asio::thread_pool> lookups_;
};

}  // namespace kedge

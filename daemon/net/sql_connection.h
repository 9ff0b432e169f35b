#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/net/libpq.h"
#include "daemon/net/sql.h"

namespace kedge::net {

// libpq's connection, begun with the settings of one request and with none of the daemon's secrets.
class SqlConnection {
 public:
  // It tries the addresses in turn. Poll it from here on.
  SqlConnection(const Libpq& pq, const SqlRequest& request, const std::vector<std::string>& addresses);
  SqlConnection(const SqlConnection&) = delete;
  SqlConnection& operator=(const SqlConnection&) = delete;
  ~SqlConnection();

  PGconn* get() const { return connection_; }
  // libpq's last error, in one line.
  std::string error() const;
  // For a connection that could not be made: whether it takes a person.
  bool was_refused() const;

 private:
  std::string authority_file(const SqlRequest& request);

  const Libpq& pq_;
  int authority_ = -1;
  PGconn* connection_ = nullptr;
};

}  // namespace kedge::net

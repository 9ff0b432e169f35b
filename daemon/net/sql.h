#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "daemon/net/call_failure.h"

namespace kedge {

// Statements for a PostgreSQL server. They run in one transaction.
struct SqlRequest {
  std::string host;
  std::string address;  // If set, the host is not looked up, and only names the certificate.
  std::uint32_t port = 0;
  std::string database;
  std::string user;
  std::string password;
  std::string ssl_mode;
  std::string authority;  // PEM: trusted in place of the system's
  std::vector<std::string> statements;

  bool operator==(const SqlRequest&) const = default;
};

struct SqlResponse {
  using Row = std::vector<std::string>;  // NULL is empty.

  std::vector<Row> rows;
  // If the transaction failed:
  std::string sqlstate;
  std::string message;
  std::optional<std::size_t> statement;  // unless it was its beginning or its end
};

using SqlResult = std::expected<SqlResponse, CallFailure>;

}  // namespace kedge

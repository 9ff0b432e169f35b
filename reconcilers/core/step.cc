#include "reconcilers/core/step.h"

#include <fmt/format.h>

#include "reconcilers/schema/name_template.h"

namespace kedge {
namespace {

constexpr const char* kSqlMethod = "SQL";

// As psql would take it.
std::string sql_url(const pb::SqlCall& call) {
  const auto& host = call.address().empty() ? call.host() : call.address();
  return fmt::format("postgresql://{}:{}/{}?user={}&sslmode={}", host.contains(':') ? "[" + host + "]" : host,
                     call.port(), escape_for_url(call.database()), escape_for_url(call.user()), call.ssl_mode());
}

}  // namespace

Read read_by_sql(std::string slot, pb::SqlCall call) {
  auto url = sql_url(call);
  return {.slot = std::move(slot), .url = std::move(url), .method = kSqlMethod, .sql = std::move(call)};
}

std::string method_of(const pb::Intent& intent) { return intent.has_sql() ? kSqlMethod : intent.http().method(); }

std::string url_of(const pb::Intent& intent) { return intent.has_sql() ? sql_url(intent.sql()) : intent.http().url(); }

std::string code_of(const pb::Reply& reply) {
  return reply.status() != 0 ? std::to_string(reply.status()) : reply.sqlstate();
}

}  // namespace kedge

#include "daemon/net/sql_client.h"

#include <fmt/core.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <utility>

#include "daemon/net/socket.h"
#include "daemon/net/sql_connection.h"
#include "daemon/net/url.h"

namespace kedge {
namespace net {
namespace {

constexpr std::size_t kLookupThreads = 4;

// One request, from the first packet to the commit. Its handlers keep it alive.
class Transaction : public std::enable_shared_from_this<Transaction> {
 public:
  using Descriptor = boost::asio::posix::stream_descriptor;
  using Failure = CallFailure::Kind;

  Transaction(boost::asio::io_context& io, const SqlClientOptions& options, SqlRequest request, SqlClient::Done done,
              std::function<bool()> is_wanted)
      : options_(options),
        request_(std::move(request)),
        done_(std::move(done)),
        is_wanted_(std::move(is_wanted)),
        socket_(io),
        deadline_(io) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { socket_.release(); }

  void start() { allow(options_.connect_timeout); }

  void connect(const std::expected<std::vector<std::string>, std::string>& addresses) {
    if (!done_) return;
    if (!addresses) return fail(Failure::kNotSent, addresses.error());
    const auto loaded = Libpq::load();
    if (!loaded) return fail(Failure::kRefused, loaded.error());
    pq_ = *loaded;
    connection_.emplace(*pq_, request_, *addresses);
    go_on_connecting(pq_->PQstatus(connection_->get()) == CONNECTION_BAD ? PGRES_POLLING_FAILED
                                                                         : PGRES_POLLING_WRITING);
  }

 private:
  void allow(std::chrono::milliseconds span) {
    arm(deadline_, span);
    deadline_.async_wait([self = shared_from_this(), span](SocketError error) {
      if (error || !has_expired(self->deadline_)) return;
      self->fail(self->is_sent_ ? Failure::kLost : Failure::kNotSent,
                 fmt::format("timed out after {} ms", span.count()));
    });
  }

  // The socket is libpq's, which may close it and open another in any call. So it is Asio's only while we wait.
  void await(std::initializer_list<Descriptor::wait_type> events, void (Transaction::*then)()) {
    SocketError refusal;
    if (socket_.assign(pq_->PQsocket(connection_->get()), refusal))
      return fail(is_sent_ ? Failure::kLost : Failure::kNotSent, refusal.message());
    for (const auto event : events) {
      socket_.async_wait(event, [self = shared_from_this(), wait = waits_, then](SocketError) {
        if (!self->done_ || wait != self->waits_) return;
        ++self->waits_;
        self->socket_.release();
        ((*self).*then)();
      });
    }
  }

  void poll_connection() { go_on_connecting(pq_->PQconnectPoll(connection_->get())); }

  void go_on_connecting(PostgresPollingStatusType status) {
    if (status == PGRES_POLLING_OK) return send();
    if (status == PGRES_POLLING_FAILED)
      return fail(connection_->was_refused() ? Failure::kRefused : Failure::kNotSent, connection_->error());
    await({status == PGRES_POLLING_READING ? Descriptor::wait_read : Descriptor::wait_write},
          &Transaction::poll_connection);
  }

  // In a pipeline, all up to the sync is one transaction, and the server refuses a text of several statements.
  void send() {
    if (is_wanted_ && !is_wanted_()) return fail(Failure::kNotSent, "the call is no longer wanted");
    auto* connection = connection_->get();
    is_sent_ = true;
    allow(options_.request_timeout);
    bool is_queued = pq_->PQsetnonblocking(connection, 1) == 0 && pq_->PQenterPipelineMode(connection) == 1;
    for (const auto& text : request_.statements) {
      is_queued =
          is_queued && pq_->PQsendQueryParams(connection, text.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) == 1;
    }
    if (!is_queued || pq_->PQpipelineSync(connection) != 1) return fail(Failure::kLost, connection_->error());
    pq_->PQsetSingleRowMode(connection);
    exchange();
  }

  void exchange() {
    auto* connection = connection_->get();
    const int unsent = pq_->PQflush(connection);
    const bool is_open = unsent >= 0 && pq_->PQconsumeInput(connection) == 1;
    // A server that ends the session says why first.
    while (done_ && pq_->PQisBusy(connection) == 0 && take_result()) {
    }
    if (!done_) return;
    if (!is_open || pq_->PQstatus(connection) == CONNECTION_BAD) return fail(Failure::kLost, connection_->error());
    unsent == 0 ? await({Descriptor::wait_read}, &Transaction::exchange)
                : await({Descriptor::wait_read, Descriptor::wait_write}, &Transaction::exchange);
  }

  // Returns whether more may follow.
  bool take_result() {
    std::unique_ptr<PGresult, decltype(pq_->PQclear)> result(pq_->PQgetResult(connection_->get()), pq_->PQclear);
    if (!result) {
      pq_->PQsetSingleRowMode(connection_->get());
      return ++ended_ <= request_.statements.size();
    }
    switch (pq_->PQresultStatus(result.get())) {
      case PGRES_SINGLE_TUPLE:
        take_row(*result);
        break;
      case PGRES_COMMAND_OK:
      case PGRES_TUPLES_OK:
        break;
      case PGRES_PIPELINE_SYNC:
        finish(std::move(response_));
        break;
      default:
        take_error(*result);
    }
    return true;
  }

  void take_row(const PGresult& result) {
    auto& row = response_.rows.emplace_back();
    for (int column = 0; column < pq_->PQnfields(&result); ++column)
      row_bytes_ += sizeof(std::string) + row.emplace_back(pq_->PQgetvalue(&result, 0, column)).size();
    row_bytes_ += sizeof(SqlResponse::Row);
    if (row_bytes_ > options_.max_row_bytes)
      fail(Failure::kLost, fmt::format("the rows take more than {} bytes", options_.max_row_bytes));
  }

  // An error of libpq's own has no SQLSTATE, and says nothing of what the server did.
  void take_error(const PGresult& result) {
    const char* state = pq_->PQresultErrorField(&result, PG_DIAG_SQLSTATE);
    const char* message = pq_->PQresultErrorField(&result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message || !is_sqlstate(state)) return fail(Failure::kLost, connection_->error());
    SqlResponse refusal{.sqlstate = state, .message = message};
    if (const char* detail = pq_->PQresultErrorField(&result, PG_DIAG_MESSAGE_DETAIL))
      refusal.message += fmt::format(" ({})", detail);
    if (ended_ < request_.statements.size()) refusal.statement = ended_;
    finish(std::move(refusal));
  }

  // It goes into the journal and into a metric's label. The class 00 is that of success.
  static bool is_sqlstate(std::string_view text) {
    return text.size() == 5 && !text.starts_with("00") &&
           text.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string_view::npos;
  }

  void fail(Failure kind, const std::string& why) {
    const auto peer =
        fmt::format("{} port {}", request_.address.empty() ? request_.host : request_.address, request_.port);
    finish(std::unexpected(
        CallFailure{kind, fmt::format("{} {}: {}", is_sent_ ? "no answer from" : "cannot connect to", peer, why)}));
  }

  void finish(SqlResult result) {
    const auto done = std::exchange(done_, nullptr);
    disarm(deadline_);
    socket_.release();
    connection_.reset();
    if (done) done(std::move(result));
  }

  SqlClientOptions options_;
  SqlRequest request_;
  SqlClient::Done done_;
  std::function<bool()> is_wanted_;
  const Libpq* pq_ = nullptr;
  std::optional<SqlConnection> connection_;
  Descriptor socket_;
  SocketTimer deadline_;
  std::uint64_t waits_ = 0;  // that have ended
  bool is_sent_ = false;
  std::size_t ended_ = 0;  // statements
  std::size_t row_bytes_ = 0;
  SqlResponse response_;
};

std::expected<std::vector<std::string>, std::string> addresses_of(boost::asio::thread_pool& pool,
                                                                  const std::string& host) {
  SocketError error;
  std::vector<std::string> addresses;
  for (const auto& entry : boost::asio::ip::tcp::resolver(pool).resolve(host, "", error))
    addresses.push_back(entry.endpoint().address().to_string());
  if (addresses.empty()) return std::unexpected(error.message());
  return addresses;
}

}  // namespace
}  // namespace net

SqlClient::SqlClient(boost::asio::io_context& io, SqlClientOptions options) : io_(io), options_(options) {}

SqlClient::~SqlClient() = default;

void SqlClient::send(SqlRequest request, Done done, std::function<bool()> is_wanted) {
  auto host = request.address.empty() ? request.host : request.address;
  auto transaction =
      std::make_shared<net::Transaction>(io_, options_, std::move(request), std::move(done), std::move(is_wanted));
  transaction->start();
  if (ip_bytes(host)) return boost::asio::post(io_, [transaction, host] { transaction->connect(std::vector{host}); });
  if (!lookups_) lookups_ = std::make_unique<boost::asio::thread_pool>(net::kLookupThreads);
  boost::asio::post(*lookups_, [&io = io_, &pool = *lookups_, host, waiting = std::weak_ptr(transaction)] {
    if (waiting.expired()) return;
    boost::asio::post(io, [waiting, addresses = net::addresses_of(pool, host)] {
      if (const auto still = waiting.lock()) still->connect(addresses);
    });
  });
}

}  // namespace kedge

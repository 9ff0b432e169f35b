#pragma once

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>

namespace kedge::net {

// One socket type for TCP and Unix sockets and a concrete executor, so that Asio's templates are compiled once.
using StreamProtocol = boost::asio::generic::stream_protocol;
using Socket = boost::asio::basic_stream_socket<StreamProtocol, boost::asio::io_context::executor_type>;
using SocketTimer = boost::asio::steady_timer::rebind_executor<boost::asio::io_context::executor_type>::other;
using SocketError = boost::system::error_code;

// A wait that has already been queued cannot be cancelled, so its handler asks this before it acts.
inline bool has_expired(const SocketTimer& timer) { return timer.expiry() <= std::chrono::steady_clock::now(); }

inline void disarm(SocketTimer& timer) { timer.expires_at(std::chrono::steady_clock::time_point::max()); }

// Saturates, so that a caller can say "no limit" with the largest duration.
inline void arm(SocketTimer& timer, std::chrono::milliseconds wait) {
  timer.expires_after(std::min<std::chrono::milliseconds>(wait, std::chrono::years(10)));
}

}  // namespace kedge::net

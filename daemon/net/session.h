#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/net/channel.h"
#include "daemon/net/http_server.h"
#include "daemon/net/message_reader.h"
#include "daemon/net/message_writer.h"

namespace kedge::net {

// One connection of a server: reads a request, waits for the handler, writes the response, and starts again.
class Session : public std::enable_shared_from_this<Session> {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual const HttpServerOptions& options() const = 0;
    // Shared, because a handler may destroy the server that is calling it.
    virtual std::shared_ptr<HttpServer::Handler> handler() const = 0;
    virtual bool has_room_for_stream() const = 0;
    // It may close other sessions.
    virtual void make_room_for_bytes_of(const Session& grown) = 0;
    virtual void forget(const std::shared_ptr<Session>& session) = 0;
  };

  Session(std::shared_ptr<Owner> owner, Socket socket, Peer peer);

  void start();
  void close();
  // If its peer was let in, and would now be refused.
  void close_if_refused();

  bool is_stream() const { return is_stream_; }
  std::size_t transit_bytes() const { return reader_.body_bytes() + outgoing_.size() + queued_.size(); }
  // For its peer. While the handler has the request, or a stream has no backlog, it is the end of time.
  std::chrono::steady_clock::time_point waiting_since() const { return waiting_since_; }

 private:
  class Reply;
  class Stream;

  std::optional<HttpResponse> refusal() const;
  void begin_request();
  void parse(std::size_t new_bytes);
  void read_request();
  void dispatch();
  void respond(const std::optional<HttpResponse>& response);
  void refuse(const HttpResponse& response);
  void abandon();

  void begin_stream(std::string head, const HttpResponse& response);
  void send_piece(std::string_view piece);
  void flush();

  void linger();
  void say_no_more();
  void discard(std::size_t new_bytes);
  void read(void (Session::*next)(std::size_t));
  void write(std::string bytes, void (Session::*next)());
  void close_after(std::chrono::milliseconds wait);
  void stop_waiting();

  std::shared_ptr<Owner> owner_;
  Channel channel_;
  SocketTimer deadline_;
  std::chrono::steady_clock::time_point waiting_since_;
  Peer peer_;
  MessageReader reader_;
  ResponseFraming framing_;
  std::string outgoing_;
  bool is_let_in_ = false;
  bool continued_ = false;

  // Of a stream: `outgoing_` is being written, and `queued_` follows it.
  std::size_t sent_ = 0;
  std::string queued_;
  bool is_stream_ = false;
  bool is_writing_ = false;
  bool has_ended_ = false;
};

}  // namespace kedge::net

#pragma once

#include <functional>
#include <memory>

#include "host/descriptor.h"
#include "http/security.h"

namespace pciemon::http {

/// A GET or HEAD request. No other method gets past the server, so nothing on the network can change any state.
struct Request {
  std::string_view path;
  bool accepts_gzip = false;
  int socket = -1;  ///< Of its connection.
};

inline constexpr unsigned kTooManyRequests = 429;

struct Response {
  unsigned status = 200;
  const char* content_type = "text/plain; charset=utf-8";
  /// Shared, so that any number of slow clients hold one copy of a scrape between them.
  std::shared_ptr<const std::string> body;
  bool gzipped = false;
};

inline Response text_response(unsigned status, std::string text) {
  return {.status = status, .body = std::make_shared<const std::string>(std::move(text))};
}

/// Called from the server's threads.
using Handler = std::function<Response(const Request&)>;

/// The limits of each listening socket.
inline constexpr unsigned kMostConnections = 512;
inline constexpr std::size_t kConnectionBytes = std::size_t{16} * 1024;  ///< For a request's line and headers.
inline constexpr unsigned kIdleSeconds = 30;
inline constexpr unsigned kRequestSeconds = 60;  ///< From accepting, or from the last answer, to the end of the next.

/// Raises the limit on open files as far as `listeners` servers need and the hard limit allows. Returns how many
/// connections each may then hold, so that clients can never take the descriptors that the daemon needs for itself.
unsigned make_room_for_connections(std::size_t listeners, std::size_t descriptors_in_use);

struct Context;

/// Serves one listening socket from a thread of its own, until destroyed.
class Server {
 public:
  /// Throws Error. The caller keeps the socket, so a new server can take over without refusing anyone.
  Server(const Descriptor& socket, Security security, unsigned most_connections, Handler handler);
  ~Server();

  /// To be called about once a second. Closes the connections that are past kRequestSeconds: a client that trickles
  /// bytes is never idle.
  void close_overdue();

 private:
  std::unique_ptr<Context> context_;
};

}  // namespace pciemon::http

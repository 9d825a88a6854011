#pragma once

#include <memory>

#include "host/descriptor.h"
#include "http/message.h"
#include "http/security.h"

namespace pciemon::http {

/// The limits of each listening socket.
inline constexpr unsigned kMostConnections = 512;
inline constexpr std::size_t kConnectionBytes = std::size_t{16} * 1024;  ///< For a request's line and headers.
inline constexpr unsigned kIdleSeconds = 30;
inline constexpr unsigned kRequestSeconds = 60;  ///< From accepting, or from the last answer, to the end of the next.

/// Raises the limit on open files as far as `listeners` servers need and the hard limit allows. Returns how many
/// connections each may then hold, so that clients can never take the descriptors that the daemon needs for itself.
unsigned make_room_for_connections(std::size_t listeners, std::size_t descriptors_in_use);

/// Serves one listening socket from a thread of its own, until destroyed.
class Server {
 public:
  /// Throws Error. The caller keeps the socket, so a new server can take over without refusing anyone.
  Server(const Descriptor& socket, Security security, unsigned most_connections, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// To be called about once a second. Closes the connections that are past kRequestSeconds: a client that trickles
  /// bytes is never idle.
  void close_overdue();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pciemon::http

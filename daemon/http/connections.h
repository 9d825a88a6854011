#pragma once

#include <map>
#include <mutex>

#include "host/clock.h"

namespace pciemon::http {

/// Keeps slow and silent clients from holding a server's connections. A connection is closed by shutting its socket
/// down, which the server then notices as it would the client's own leaving.
class Connections {
 public:
  explicit Connections(std::size_t most) : most_(most) {}

  /// When there are now too many, closes the one that has waited longest, so that a scraper always gets in.
  void opened(int socket, TimePoint now);
  void answered(int socket, TimePoint now);
  /// Must be called before the socket is closed, since its number is then free for another.
  void closed(int socket);
  void close_waiting_since(TimePoint limit);

 private:
  std::size_t most_;
  std::mutex mutex_;
  std::map<int, TimePoint> waiting_since_;
};

}  // namespace pciemon::http

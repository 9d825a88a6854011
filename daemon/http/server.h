#pragma once

#include <memory>

#include "host/descriptor.h"
#include "http/message.h"

struct MHD_Daemon;

namespace pciemon::http {

/// Serves one listening socket from a thread of its own, until destroyed.
class Server {
 public:
  /// Throws Error. The caller keeps the socket.
  Server(const Descriptor& socket, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

 private:
  Handler handler_;
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_;
};

}  // namespace pciemon::http

#pragma once

#include <string>

#include "host/descriptor.h"

namespace pciemon::http {

/// A listening Unix socket to which every user may connect. Its file is removed when this is destroyed.
class LocalSocket {
 public:
  /// Replaces a socket that a dead daemon has left. It must be called before any thread starts. Throws Error.
  explicit LocalSocket(std::string path);
  ~LocalSocket();

  [[nodiscard]] const Descriptor& descriptor() const { return socket_; }

 private:
  std::string path_;
  Descriptor socket_;
};

/// A connection on which no call waits longer than a few seconds. Throws Error.
Descriptor connect_to_local_socket(const std::string& path);

bool somebody_listens_on(const std::string& path);

}  // namespace pciemon::http

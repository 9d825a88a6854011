#include "serve/systemd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "host/error.h"

namespace pciemon::serve {

void notify(const std::string& state) { ::sd_notify(0, state.c_str()); }

std::vector<Descriptor> activated_sockets() {
  std::vector<Descriptor> sockets;
  const int count = ::sd_listen_fds(1);
  for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; ++fd) {
    if (::sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, 1) <= 0) {
      throw Error("systemd passed a socket that does not listen for streams; use ListenStream= with Accept=no");
    }
    ::fcntl(fd, F_SETFL, O_NONBLOCK);
    sockets.emplace_back(fd);
  }
  return sockets;
}

}  // namespace pciemon::serve

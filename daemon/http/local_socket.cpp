#include "http/local_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>

#include "host/error.h"
#include "http/listener.h"

namespace pciemon::http {
namespace {

sockaddr_un unix_address(const std::string& path, const std::string& operation) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) throw system_failure(operation, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace

LocalSocket::LocalSocket(std::string path)
    : path_(std::move(path)), socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const std::string operation = "listen on " + path_;
  const sockaddr_un address = unix_address(path_, operation);
  if (std::error_code absent; std::filesystem::is_socket(path_, absent) && !somebody_listens_on(path_))
    ::unlink(path_.c_str());
  // Unlike a later chmod, this cannot be led to another file by whoever owns the folder.
  const mode_t usual_mask = ::umask(S_IXUSR | S_IXGRP | S_IXOTH);
  const bool is_bound = ::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  ::umask(usual_mask);
  if (!is_bound || ::listen(socket_.get(), SOMAXCONN) != 0)
    throw system_failure(operation, errno, "name another file with --web.local-socket");
}

LocalSocket::~LocalSocket() { ::unlink(path_.c_str()); }

Descriptor connect_to_local_socket(const std::string& path) {
  const std::string operation = "reach the daemon at " + path;
  const sockaddr_un address = unix_address(path, operation);
  Descriptor socket = impatient_socket(AF_UNIX);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw system_failure(operation, errno);
  return socket;
}

bool somebody_listens_on(const std::string& path) {
  try {
    return static_cast<bool>(connect_to_local_socket(path));
  } catch (const Error&) {
    return false;
  }
}

}  // namespace pciemon::http

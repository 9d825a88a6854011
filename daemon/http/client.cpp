#include "http/client.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "host/error.h"
#include "host/text.h"
#include "http/local_socket.h"
#include "http/server.h"

namespace pciemon::http {
namespace {

std::string get_through(const Descriptor& socket, const std::string& server, std::string_view path) {
  constexpr std::size_t kLargestAnswer = std::size_t{16} << 20U;
  const std::string operation = "read the daemon at " + server;
  const std::string request = fmt::format("GET {} HTTP/1.0\r\nHost: {}\r\n\r\n", path,
                                          server.find('/') == std::string::npos ? server : "localhost");
  if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) throw system_failure(operation, errno);
  std::string answer;
  std::array<char, 16384> block{};
  while (answer.size() < kLargestAnswer) {
    const ssize_t size = ::recv(socket.get(), block.data(), block.size(), 0);
    if (size < 0 && errno == EINTR) continue;  // the terminal was resized
    if (size < 0 && errno != ECONNRESET) throw system_failure(operation, errno == EAGAIN ? ETIMEDOUT : errno);
    if (size <= 0) break;
    answer.append(block.data(), static_cast<std::size_t>(size));
  }
  const auto body = answer.find("\r\n\r\n");
  const std::string status = printable(answer.substr(0, std::min<std::size_t>(answer.find('\r'), 60)));
  if (body != std::string::npos && status.starts_with("HTTP/1.") && status.find(" 200") != std::string::npos)
    return answer.substr(body + 4);
  if (status.find(fmt::format(" {}", kTooManyRequests)) != std::string::npos) throw system_failure(operation, EBUSY);
  if (body != std::string::npos &&
      (status.find(" 403") != std::string::npos || status.find(" 503") != std::string::npos))
    throw Error(
        fmt::format("cannot {}: {}", operation, printable(trim(std::string_view(answer).substr(body + 4, 200)))),
        EACCES);
  throw Error(fmt::format("cannot {}: {}{}", operation,
                          status.starts_with("HTTP/") ? "it answers " + status : "it gives no HTTP answer",
                          server.find('/') == std::string::npos
                              ? "; top speaks neither TLS nor passwords, and on the daemon's own host needs neither"
                              : ""));
}

}  // namespace

std::string get(const ListenAddress& server, std::string_view path) {
  return get_through(connect_to(server), to_string(server), path);
}

std::string get_local(const std::string& socket_file, std::string_view path) {
  return get_through(connect_to_local_socket(socket_file), socket_file, path);
}

}  // namespace pciemon::http

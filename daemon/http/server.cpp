#include "http/server.h"

#include <fcntl.h>
#include <microhttpd.h>

#include "host/error.h"
#include "host/log.h"
#include "http/gzip.h"

namespace pciemon::http {
namespace {

using Body = std::shared_ptr<const std::string>;

MHD_Result send(MHD_Connection* connection, const Response& response) {
  auto body = std::make_unique<Body>(response.body);
  const auto release = [](void* held) { delete static_cast<Body*>(held); };
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> reply(
      MHD_create_response_from_buffer_with_free_callback_cls(
          response.body->size(), const_cast<char*>(response.body->data()), release, body.get()),
      MHD_destroy_response);
  if (!reply) return MHD_NO;
  static_cast<void>(body.release());  // the reply owns it now
  MHD_add_response_header(reply.get(), "Content-Type", response.content_type);
  MHD_add_response_header(reply.get(), "X-Content-Type-Options", "nosniff");
  MHD_add_response_header(reply.get(), "Vary", "Accept-Encoding");
  if (response.gzipped) MHD_add_response_header(reply.get(), "Content-Encoding", "gzip");
  if (response.status == MHD_HTTP_METHOD_NOT_ALLOWED) MHD_add_response_header(reply.get(), "Allow", "GET, HEAD");
  return MHD_queue_response(connection, response.status, reply.get());
}

MHD_Result answer(void* context, MHD_Connection* connection, const char* path, const char* method,
                  const char* /*version*/, const char* /*upload*/, std::size_t* upload_size,
                  void** request_state) noexcept {
  try {
    if (std::string_view(method) != "GET" && std::string_view(method) != "HEAD") {
      return send(connection, text_response(MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.\n"));
    }
    // The first call comes with the headers. A reply to that one would close the connection.
    if (std::exchange(*request_state, context) == nullptr) return MHD_YES;
    if (*upload_size > 0) return MHD_NO;
    const char* encodings = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
    return send(connection, (*static_cast<Handler*>(context))({path, encodings != nullptr && accepts_gzip(encodings)}));
  } catch (const std::exception& error) {
    log::error(error.what());
    return MHD_NO;
  }
}

}  // namespace

Server::Server(const Descriptor& socket, Handler handler)
    : handler_(std::move(handler)), daemon_(nullptr, MHD_stop_daemon) {
  constexpr unsigned kIdleSeconds = 30;
  Descriptor copy(::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
  daemon_.reset(MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, answer, &handler_,
                                 MHD_OPTION_LISTEN_SOCKET, copy.get(), MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
                                 MHD_OPTION_END));
  if (!daemon_) throw system_failure("start the HTTP server", errno);
  static_cast<void>(copy.release());  // libmicrohttpd closes it
}

}  // namespace pciemon::http

#pragma once

#include <functional>
#include <memory>
#include <string>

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

}  // namespace pciemon::http

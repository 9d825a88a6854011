#include "routes.h"

#include <fmt/core.h>

#include "host/version.h"
#include "http/gzip.h"
#include "metrics/exposition.h"

namespace pciemon {
namespace {

http::Response landing_page(bool simulated) {
  http::Response response = http::text_response(
      200, fmt::format("<!doctype html>\n<html lang=\"en\"><title>pciemon</title>\n<h1>pciemon {}</h1>\n{}"
                       "<p><a href=\"metrics\">Metrics</a> &middot; <a href=\"healthz\">Health</a></p></html>\n",
                       version(), simulated ? "<p><strong>All data is simulated.</strong></p>\n" : ""));
  response.content_type = "text/html; charset=utf-8";
  return response;
}

}  // namespace

http::Response Routes::scrape(bool gzipped) {
  const std::lock_guard lock(mutex_);
  if (const auto snapshot = monitor_.snapshot(); snapshot != rendered_.lock()) {
    plain_.reset();
    gzipped_.reset();
    plain_ = std::make_shared<const std::string>(
        metrics::render({*snapshot, metrics::read_process_usage(), monitor_.simulated(), load_.status()}));
    rendered_ = snapshot;
  }
  if (gzipped && !gzipped_) gzipped_ = std::make_shared<const std::string>(http::gzip(*plain_));
  return {200, metrics::kContentType, gzipped ? gzipped_ : plain_, gzipped};
}

http::Response Routes::handle(const http::Request& request) {
  if (request.path == "/metrics") return scrape(request.accepts_gzip);
  if (request.path == "/healthz") {
    return monitor_.alive() ? http::text_response(200, "ok\n")
                            : http::text_response(503, "The sampling loop has stalled.\n");
  }
  if (request.path == "/") return landing_page(monitor_.simulated());
  return http::text_response(404, "Not found. The metrics are at /metrics.\n");
}

}  // namespace pciemon

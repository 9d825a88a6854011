#include "serve/routes.h"

#include "http/gzip.h"
#include "metrics/exposition.h"
#include "status_page.h"
#include "views/status_json.h"

namespace pciemon::serve {
namespace {

http::Response status_page(bool simulated) {
  std::string page(kStatusPage);
  if (simulated) page.insert(page.find("<!--notice-->"), "<strong>All data is simulated.</strong>");
  http::Response response = http::text_response(200, std::move(page));
  response.content_type = "text/html; charset=utf-8";
  return response;
}

}  // namespace

http::Response Routes::from_cache(Rendering& rendering, const char* content_type, bool gzipped, const Render& render) {
  const std::lock_guard lock(mutex_);
  constexpr Duration kFreshEnough = std::chrono::milliseconds(50);
  constexpr int kWaitPerRendering = 10;
  const auto snapshot = monitor_.snapshot_within(std::max(kFreshEnough, kWaitPerRendering * rendering.took));
  if (snapshot != rendering.of.lock()) {
    const TimePoint start = real_clock().now();
    rendering = {};
    rendering.plain = std::make_shared<const std::string>(render(*snapshot));
    rendering.of = snapshot;
    rendering.took = real_clock().now() - start;
  }
  if (gzipped && !rendering.gzipped)
    rendering.gzipped = std::make_shared<const std::string>(http::gzip(*rendering.plain));
  return {200, content_type, gzipped ? rendering.gzipped : rendering.plain, gzipped};
}

http::Response Routes::handle(const http::Request& request) {
  if (request.path == "/metrics") {
    return from_cache(metrics_, metrics::kContentType, request.accepts_gzip, [this](const Snapshot& snapshot) {
      return metrics::render({snapshot, metrics::read_process_usage(), monitor_.simulated(), load_.status()});
    });
  }
  if (request.path == "/api/status") {
    return from_cache(status_, "application/json", request.accepts_gzip, [this](const Snapshot& snapshot) {
      analysis::Status status = analysis::describe(snapshot, monitor_.simulated());
      status.host = monitor_.host_name();
      return views::status_to_json(status);
    });
  }
  if (request.path == "/healthz") {
    const auto stalled = monitor_.stalled_part();
    return stalled ? http::text_response(503, "The " + std::string(*stalled) + " has stalled.\n")
                   : http::text_response(200, "ok\n");
  }
  if (request.path == "/") return status_page(monitor_.simulated());
  return http::text_response(404, "Not found. The metrics are at /metrics.\n");
}

}  // namespace pciemon::serve

#include "serve/routes.h"

#include "embedded/kStatusPage.h"
#include "host/system.h"
#include "http/gzip.h"
#include "metrics/exposition.h"

#include "views/status_json.h"

namespace pciemon::serve {

void Routes::renew(Rendering& rendering, const Render& render) {
  constexpr Duration kFreshEnough = std::chrono::milliseconds(50);
  constexpr int kWaitPerRendering = 20;
  if (real_clock().now() < rendering.ended + kWaitPerRendering * rendering.took) return;
  const auto snapshot = monitor_.sampling().snapshot_within(kFreshEnough);
  if (snapshot == rendering.of.lock()) return;
  const Duration before = cpu_time_of_this_thread();
  rendering = {};
  rendering.plain = std::make_shared<const std::string>(render(*snapshot));
  rendering.of = snapshot;
  rendering.took = cpu_time_of_this_thread() - before;
  rendering.ended = real_clock().now();
}

http::Response Routes::from_cache(Rendering& rendering, const char* content_type, bool gzipped, bool may_render,
                                  const Render& render) {
  const std::lock_guard lock(mutex_);
  if (may_render || !rendering.plain) renew(rendering, render);
  if (gzipped && !rendering.gzipped)
    rendering.gzipped = std::make_shared<const std::string>(http::gzip(*rendering.plain));
  return {200, content_type, gzipped ? rendering.gzipped : rendering.plain, gzipped};
}

http::Response Routes::handle(const http::Request& request, bool may_render) {
  if (request.path == "/metrics") {
    return from_cache(
        metrics_, metrics::kContentType, request.accepts_gzip, may_render, [this](const Snapshot& snapshot) {
          return metrics::render({snapshot, metrics::read_process_usage(), monitor_.simulated(), load_.status()});
        });
  }
  // A stalled daemon's last status would look like a new one.
  if (const auto stalled =
          request.path == "/api/status" || request.path == "/healthz" ? monitor_.stalled_part() : std::nullopt)
    return http::text_response(503, "The " + std::string(*stalled) + " has stalled.\n");
  if (request.path == "/api/status") {
    return from_cache(status_, "application/json", request.accepts_gzip, may_render, [this](const Snapshot& snapshot) {
      analysis::Status status = analysis::describe(snapshot, monitor_.simulated());
      status.host = monitor_.host_name();
      return views::status_to_json(status);
    });
  }
  if (request.path == "/healthz") return http::text_response(200, "ok\n");
  if (request.path == "/")
    return {200, "text/html; charset=utf-8", std::make_shared<const std::string>(embedded::kStatusPage)};
  return http::text_response(404, "Not found. The metrics are at /metrics.\n");
}

}  // namespace pciemon::serve

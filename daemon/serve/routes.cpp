#include "serve/routes.h"

#include <thread>

#include "embedded/kStatusPage.h"
#include "http/gzip.h"
#include "metrics/exposition.h"
#include "runtime/reading_json.h"
#include "views/status_json.h"

namespace pciemon::serve {
namespace {

http::Response status_page() {
  http::Response response = http::text_response(200, std::string(embedded::kStatusPage));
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
  if (request.path == "/") return status_page();
  return http::text_response(404, "Not found. The metrics are at /metrics.\n");
}

http::Response Routes::handle_local(const http::Request& request) {
  if (request.path == kStartPath) {
    monitor_.prepare_for_a_run();
    return http::text_response(200, "ok\n");
  }
  if (request.path == kPeaksPath) {
    monitor_.keep_sampling_devices();
    return http::text_response(200, "ok\n");
  }
  if (request.path == kDetailsPath) {
    monitor_.keep_counting_details();
    return http::text_response(200, "ok\n");
  }
  if (!request.path.starts_with(kReadingPath)) return handle(request);
  // A run needs the totals of its own moment, and all that have asked meanwhile share one reading. The pause keeps
  // clients from making us work hard.
  constexpr int kPauseForEachReading = 3;
  const TimePoint asked_at(Duration(parse_integer<std::int64_t>(request.path.substr(kReadingPath.size())).value_or(0)));
  if (reading_began_ < std::max(asked_at, real_clock().now() - Monitor::kWatchPeriod)) {
    std::this_thread::sleep_until(next_reading_);
    reading_began_ = real_clock().now();
    reading_ = std::make_shared<const std::string>(
        reading_to_json(run::take_reading(*monitor_.look_for_a_run(), monitor_.host_name(), monitor_.simulated())));
    const TimePoint now = real_clock().now();
    next_reading_ = now + std::min<Duration>(kPauseForEachReading * (now - reading_began_), Monitor::kWatchPeriod / 4);
  }
  return {200, "application/json", reading_};
}

}  // namespace pciemon::serve

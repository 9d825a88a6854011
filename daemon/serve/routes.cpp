#include "serve/routes.h"

#include <thread>

#include "embedded/kStatusPage.h"
#include "host/system.h"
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

http::Response come_back_in(Duration time) { return http::text_response(200, std::to_string(time.count())); }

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

TimePoint Routes::charge_local_clients() {
  const Duration used = cpu_time_of_this_thread();
  return monitor_.budget_for_runs().charge(used - std::exchange(charged_, used), real_clock().now());
}

// A run needs the totals of its own moment, and all that have asked meanwhile share one reading.
http::Response Routes::reading_since(TimePoint asked_at) {
  const TimePoint now = real_clock().now();
  if (reading_began_ < std::max(asked_at, now - Monitor::kWatchPeriod)) {
    if (now < next_reading_) return come_back_in(next_reading_ - now);
    reading_began_ = now;
    reading_ = std::make_shared<const std::string>(
        reading_to_json(run::take_reading(*monitor_.look_for_a_run(), monitor_.host_name(), monitor_.simulated())));
    next_reading_ = charge_local_clients();
  }
  return {200, "application/json", reading_};
}

http::Response Routes::handle_local(const http::Request& request) {
  // While the budget is in debt, each request waits for what the one before it cost. So no flood of them exceeds it.
  const Duration pause = monitor_.budget_for_runs().time_to_pay_for(cpu_time_of_this_thread() - charged_);
  std::this_thread::sleep_until(std::min(real_clock().now() + pause, charge_local_clients()));
  if (request.path == kStartPath) {
    if (const TimePoint now = real_clock().now(); now < next_reading_) return come_back_in(next_reading_ - now);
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
  return reading_since(
      TimePoint(Duration(parse_integer<std::int64_t>(request.path.substr(kReadingPath.size())).value_or(0))));
}

}  // namespace pciemon::serve

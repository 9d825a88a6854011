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

// Of one core, for all local clients together.
constexpr double kUsualShare = 0.05;

// A reading takes about 50 us for each device. On a CPU that is several times slower, the usual share would blur even
// a small host's recordings, so it gets what steps of 100 ms take, within a limit.
double share_for(const Machine& machine, Duration cost) {
  constexpr double kMostShare = 0.3;
  constexpr double kWorkOfAStepInReadings = 1.5;
  constexpr Duration kStepPerDevice = std::chrono::milliseconds(4);
  const Duration step = std::max<Duration>(std::chrono::milliseconds(100), count_devices(machine) * kStepPerDevice);
  return std::clamp(kWorkOfAStepInReadings * to_seconds(cost) / to_seconds(step), kUsualShare, kMostShare);
}

}  // namespace

Routes::Routes(Monitor& monitor, const LoadSchedule& load) : monitor_(monitor), load_(load) {
  monitor_.budget_for_runs().set_share(kUsualShare);
}

void Routes::renew(Rendering& rendering, Client client, const Render& render) {
  constexpr Duration kFreshEnough = std::chrono::milliseconds(50);
  constexpr int kWaitPerRendering = 10;
  if (client == Client::kLocal && real_clock().now() < rendering.paid_at) return;
  const auto snapshot = monitor_.snapshot_within(std::max(kFreshEnough, kWaitPerRendering * rendering.took));
  if (snapshot == rendering.of.lock()) return;
  const TimePoint start = real_clock().now();
  rendering = {};
  rendering.plain = std::make_shared<const std::string>(render(*snapshot));
  rendering.of = snapshot;
  rendering.took = real_clock().now() - start;
  if (client == Client::kLocal) rendering.paid_at = charge_local_clients();
}

http::Response Routes::from_cache(Rendering& rendering, const char* content_type, bool gzipped, Client client,
                                  const Render& render) {
  const std::lock_guard lock(mutex_);
  renew(rendering, client, render);
  if (gzipped && !rendering.gzipped)
    rendering.gzipped = std::make_shared<const std::string>(http::gzip(*rendering.plain));
  return {200, content_type, gzipped ? rendering.gzipped : rendering.plain, gzipped};
}

http::Response Routes::handle(const http::Request& request, Client client) {
  if (request.path == "/metrics") {
    return from_cache(metrics_, metrics::kContentType, request.accepts_gzip, client, [this](const Snapshot& snapshot) {
      return metrics::render({snapshot, metrics::read_process_usage(), monitor_.simulated(), load_.status()});
    });
  }
  if (request.path == "/api/status") {
    return from_cache(status_, "application/json", request.accepts_gzip, client, [this](const Snapshot& snapshot) {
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
http::Response Routes::reading_since(std::string_view asked_at, TimePoint turn) {
  const TimePoint now = real_clock().now();
  const TimePoint asked(Duration(parse_integer<std::int64_t>(asked_at).value_or(0)));
  if (reading_began_ < std::max(asked, now - Monitor::kWatchPeriod)) {
    if (now < turn) return come_back_in(turn - now);
    reading_began_ = now;
    const auto snapshot = monitor_.look_for_a_run();
    reading_ = std::make_shared<const std::string>(
        reading_to_json(run::take_reading(*snapshot, monitor_.host_name(), monitor_.simulated())));
    monitor_.budget_for_runs().set_share(share_for(*snapshot->machine, cpu_time_of_this_thread() - charged_));
    reading_before_paid_at_ = std::exchange(reading_paid_at_, charge_local_clients());
  }
  return {200, "application/json", reading_};
}

http::Response Routes::handle_local(const http::Request& request) {
  // Costly work waits for its turn without holding up this thread. What is left is small, and while the budget is in
  // debt, it is followed by a pause that leaves a flood of requests half of the budget.
  const Duration pause = 2 * monitor_.budget_for_runs().time_to_pay_for(cpu_time_of_this_thread() - charged_);
  std::this_thread::sleep_until(std::min(real_clock().now() + pause, charge_local_clients()));
  if (request.path == kStartPath) {
    if (const TimePoint now = real_clock().now(); now < reading_paid_at_) return come_back_in(reading_paid_at_ - now);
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
  const std::string_view path = request.path;
  if (path.starts_with(kReadingPath)) return reading_since(path.substr(kReadingPath.size()), reading_paid_at_);
  // A wait at the start or the end of a run would falsify it, so these may overdraw the budget by one reading.
  if (path.starts_with(kUrgentReadingPath))
    return reading_since(path.substr(kUrgentReadingPath.size()), reading_before_paid_at_);
  return handle(request, Client::kLocal);
}

}  // namespace pciemon::serve

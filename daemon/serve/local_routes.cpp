#include "serve/local_routes.h"

#include <ctime>

#include "host/system.h"
#include "runtime/reading_json.h"

namespace pciemon::serve {
namespace {

// That is 4 % of a core. The peaks and the surveys that runs ask for take 1 % each.
constexpr int kTimePerCpuTime = 25;
// What was not used in this time is there to be spent at once.
constexpr Duration kLongestSaving = std::chrono::seconds(1);

http::Response try_again_later() {
  return http::text_response(http::kTooManyRequests, "Other runs keep the daemon busy.\n");
}

}  // namespace

void LocalRoutes::charge(Duration cpu_time) {
  paid_at_ = std::max(paid_at_, real_clock().now() - kLongestSaving) + kTimePerCpuTime * cpu_time;
}

Duration LocalRoutes::charge_for_this_thread() {
  const Duration used = cpu_time_of_this_thread() - charged_of_this_thread_;
  charged_of_this_thread_ += used;
  charge(used);
  return used;
}

// A wait at the start or the end of a run would falsify it, so those readings may be taken on credit.
http::Response LocalRoutes::reading_since(std::string_view oldest, bool is_urgent) {
  const Duration credit = is_urgent ? 2 * kTimePerCpuTime * cost_of_the_reading_ : Duration::zero();
  const bool is_new_enough =
      reading_ && reading_began_.time_since_epoch().count() > parse_integer<std::int64_t>(oldest);
  if (real_clock().now() >= paid_at_ - credit && !(is_urgent && is_new_enough)) {
    reading_began_ = real_clock().now();
    const std::clock_t before = std::clock();  // of all threads, since another one reads the devices
    const Duration of_this_thread = cpu_time_of_this_thread();
    const auto snapshot = monitor_.sampling().look_for_a_run();
    reading_ = std::make_shared<const std::string>(
        reading_to_json(run::take_reading(*snapshot, monitor_.host_name(), monitor_.simulated())));

    cost_of_the_reading_ = from_seconds(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
    charged_of_this_thread_ += cpu_time_of_this_thread() - of_this_thread;
    charge(cost_of_the_reading_);
  } else if (!is_new_enough) {
    return try_again_later();
  }
  return {200, "application/json", reading_};
}

http::Response LocalRoutes::handle(const http::Request& request) {
  // While there is a debt, a flood of small requests is slowed to half of the share, which leaves readings the rest.
  const Duration cost_of_last_request = charge_for_this_thread();
  std::this_thread::sleep_until(std::min(paid_at_, last_request_ + 2 * kTimePerCpuTime * cost_of_last_request));
  last_request_ = real_clock().now();

  const std::string_view path = request.path;
  if (path.starts_with(kReadingPath)) return reading_since(path.substr(kReadingPath.size()), false);
  if (path.starts_with(kUrgentReadingPath)) return reading_since(path.substr(kUrgentReadingPath.size()), true);
  const bool has_time = last_request_ >= paid_at_ - kTimePerCpuTime * cost_of_the_reading_;
  if (path == kStartPath) {
    if (!has_time) return try_again_later();
    monitor_.sampling().prepare_for_a_run();
  } else if (path == kPeaksPath) {
    monitor_.sampling().keep_sampling_devices();
  } else if (path == kDetailsPath) {
    monitor_.sampling().keep_counting_details();
  } else {
    http::Response response = routes_.handle(request, has_time);
    charge_for_this_thread();  // now, so that a rendering does not delay the next request
    return response;
  }
  return http::text_response(200, "ok\n");
}

}  // namespace pciemon::serve

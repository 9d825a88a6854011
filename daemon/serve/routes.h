#pragma once

#include <mutex>

#include "http/message.h"
#include "runtime/monitor.h"
#include "serve/load_schedule.h"

namespace pciemon::serve {

/// What the daemon answers on each path.
class Routes {
 public:
  Routes(Monitor& monitor, const LoadSchedule& load);

  http::Response handle(const http::Request& request) { return handle(request, Client::kOfTheNetwork); }

  /// The same, and the paths of `stat` and `record`, within the monitor's budget for runs. It must be called from one
  /// thread only.
  http::Response handle_local(const http::Request& request);

 private:
  enum class Client { kOfTheNetwork, kLocal };

  // A snapshot is rendered once, however many ask for it, and is renewed only so often, so that scrapers cannot make
  // the daemon work hard.
  struct Rendering {
    std::weak_ptr<const Snapshot> of;
    std::shared_ptr<const std::string> plain;
    std::shared_ptr<const std::string> gzipped;
    Duration took{};
    TimePoint paid_at;  ///< Until then, it is not renewed for a local client.
  };
  using Render = std::function<std::string(const Snapshot&)>;

  http::Response handle(const http::Request& request, Client client);
  void renew(Rendering& rendering, Client client, const Render& render);
  http::Response from_cache(Rendering& rendering, const char* content_type, bool gzipped, Client client,
                            const Render& render);
  /// Charges what this thread has used since it last did so. Returns when the budget will have paid for it.
  TimePoint charge_local_clients();
  /// `turn` is when a new reading may be taken.
  http::Response reading_since(std::string_view asked_at, TimePoint turn);

  Monitor& monitor_;
  const LoadSchedule& load_;
  std::mutex mutex_;
  Rendering metrics_;
  Rendering status_;
  std::shared_ptr<const std::string> reading_;
  TimePoint reading_began_ = TimePoint::min();
  TimePoint reading_paid_at_;
  TimePoint reading_before_paid_at_;
  Duration charged_{};
};

}  // namespace pciemon::serve

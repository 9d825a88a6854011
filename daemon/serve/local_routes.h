#pragma once

#include "serve/routes.h"

namespace pciemon::serve {

/// What the daemon answers on its local socket: the public paths, and those of `stat` and `record`. Any user may ask,
/// so all that it does for them is held to 6 % of one core. It must be called from one thread only.
class LocalRoutes {
 public:
  LocalRoutes(Monitor& monitor, Routes& routes) : monitor_(monitor), routes_(routes) {}

  http::Response handle(const http::Request& request);

 private:
  void charge(Duration cpu_time);
  Duration charge_for_this_thread();
  http::Response reading_since(std::string_view oldest, bool is_urgent);

  Monitor& monitor_;
  Routes& routes_;
  TimePoint paid_at_;  ///< When the time that has passed will have paid for all the work so far.
  TimePoint last_request_;
  Duration charged_of_this_thread_{};

  // All runs share one reading.
  std::shared_ptr<const std::string> reading_;
  TimePoint reading_began_;
  Duration cost_of_the_reading_{};
};

}  // namespace pciemon::serve

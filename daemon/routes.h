#pragma once

#include <mutex>

#include "http/message.h"
#include "load_schedule.h"
#include "monitor.h"

namespace pciemon {

/// What the daemon answers on each path.
class Routes {
 public:
  Routes(const Monitor& monitor, const LoadSchedule& load) : monitor_(monitor), load_(load) {}

  http::Response handle(const http::Request& request);

 private:
  http::Response scrape(bool gzipped);

  const Monitor& monitor_;
  const LoadSchedule& load_;

  // A snapshot is rendered once, however many ask for it, so that scrapers cannot make the daemon work hard.
  std::mutex mutex_;
  std::weak_ptr<const sampling::Snapshot> rendered_;
  std::shared_ptr<const std::string> plain_;
  std::shared_ptr<const std::string> gzipped_;
};

}  // namespace pciemon

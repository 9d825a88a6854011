#pragma once

#include <mutex>

#include "http/server.h"
#include "runtime/monitor.h"
#include "serve/load_schedule.h"

namespace pciemon::serve {

/// What the daemon answers on each of its public paths.
class Routes {
 public:
  Routes(Monitor& monitor, const LoadSchedule& load) : monitor_(monitor), load_(load) {}

  /// Unless it `may_render`, it gives the last answer again.
  http::Response handle(const http::Request& request, bool may_render = true);

 private:
  // A snapshot is rendered once, however many ask for it, and is renewed only so often, so that scrapers cannot make
  // the daemon work hard.
  struct Rendering {
    std::weak_ptr<const Snapshot> of;
    std::shared_ptr<const std::string> plain;
    std::shared_ptr<const std::string> gzipped;
    Duration took{};
    TimePoint ended;
  };
  using Render = std::function<std::string(const Snapshot&)>;

  void renew(Rendering& rendering, const Render& render);
  http::Response from_cache(Rendering& rendering, const char* content_type, bool gzipped, bool may_render,
                            const Render& render);

  Monitor& monitor_;
  const LoadSchedule& load_;
  std::mutex mutex_;
  Rendering metrics_;
  Rendering status_;
};

}  // namespace pciemon::serve

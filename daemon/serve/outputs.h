#pragma once

#include <list>
#include <vector>

#include "serve/local_routes.h"
#include "serve/textfile.h"

namespace pciemon::serve {

/// Everything that hands snapshots to the outside: the HTTP servers and the textfile.
class Outputs {
 public:
  /// Starts serving. Throws Error.
  Outputs(Monitor& monitor, const LoadSchedule& load, std::vector<Descriptor> sockets, http::Security security,
          const std::string& textfile);

  /// Also answers on the local socket, which must outlive this. Where the network must say who it is, that socket is
  /// for trusted users.
  void serve_locally(const Descriptor& socket);

  /// Serves with new certificates and passwords. If they changed, open connections are closed, and none is refused.
  /// Throws Error rather than switch a protection off: a web configuration that is half written looks the same.
  void secure(const http::Security& security);
  /// Rewrites the textfile, and closes connections that are overdue. To be called about once a second.
  void refresh();

 private:
  void start_servers(const http::Security& security);
  void write_textfile();

  Monitor& monitor_;
  const LoadSchedule& load_;
  Routes routes_;
  LocalRoutes local_routes_;
  std::vector<Descriptor> sockets_;
  http::Security security_;
  std::atomic<bool> asks_who_it_is_ = false;
  unsigned most_connections_;
  std::list<http::Server> servers_;
  std::optional<http::Server> local_server_;
  std::optional<Textfile> textfile_;
  TimePoint textfile_of_;
  bool textfile_failing_ = false;
};

}  // namespace pciemon::serve

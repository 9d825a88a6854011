#pragma once

#include <list>
#include <vector>

#include "http/server.h"
#include "routes.h"
#include "service/textfile.h"

namespace pciemon {

/// Everything that hands snapshots to the outside: the HTTP servers and the textfile.
class Outputs {
 public:
  /// Starts serving. Throws Error.
  Outputs(const Monitor& monitor, const LoadSchedule& load, std::vector<Descriptor> sockets, http::Security security,
          const std::string& textfile);

  /// Serves with new certificates and passwords. If they changed, open connections are closed, and none is refused.
  void secure(const http::Security& security);
  /// To be called about once a second.
  void tend();

 private:
  void start_servers();
  void write_textfile();

  const Monitor& monitor_;
  const LoadSchedule& load_;
  Routes routes_;
  std::vector<Descriptor> sockets_;
  http::Security security_;
  std::list<http::Server> servers_;
  std::optional<service::Textfile> textfile_;
  TimePoint textfile_of_;
  bool textfile_failing_ = false;
};

}  // namespace pciemon

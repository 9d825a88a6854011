#include "serve/outputs.h"

#include <fmt/format.h>

#include <ctime>

#include "host/error.h"
#include "host/log.h"
#include "metrics/exposition.h"
#include "serve/privilege.h"

namespace pciemon::serve {
namespace {

std::size_t open_descriptors() {
  return static_cast<std::size_t>(metrics::read_process_usage().open_descriptors.value_or(0));
}

}  // namespace

Outputs::Outputs(Monitor& monitor, const LoadSchedule& load, std::vector<Descriptor> sockets, http::Security security,
                 const std::string& textfile)
    : monitor_(monitor),
      load_(load),
      routes_(monitor, load),
      local_routes_(monitor, routes_),
      sockets_(std::move(sockets)),
      security_(std::move(security)),
      most_connections_(http::make_room_for_connections(sockets_.size() + 1, open_descriptors())) {
  if (!textfile.empty()) {
    textfile_.emplace(textfile_to_write(textfile));
    write_textfile();
    log::info("writing the metrics to " + textfile);
  }
  start_servers(security_);
}

// The old servers go on until all new ones have started.
void Outputs::start_servers(const http::Security& security) {
  std::list<http::Server> servers;
  for (const Descriptor& socket : sockets_) {
    servers.emplace_back(socket, security, most_connections_,
                         [this](const http::Request& request) { return routes_.handle(request); });
  }
  servers_ = std::move(servers);
  asks_who_it_is_ = security.asks_who_it_is();
  for (const Descriptor& socket : sockets_)
    log::info(fmt::format("listening on {}://{}/metrics", security.tls ? "https" : "http",
                          to_string(http::local_address(socket))));
}

void Outputs::serve_locally(const Descriptor& socket) {
  local_server_.emplace(socket, http::Security{}, most_connections_, [this](const http::Request& request) {
    if (asks_who_it_is_ && !is_trusted_peer(request.socket))
      return http::text_response(
          403, "This daemon has passwords or client certificates, so its socket is for root and the group pciemon.\n");
    return local_routes_.handle(request);
  });
}

void Outputs::secure(const http::Security& security) {
  if (security == security_) return;
  if (const auto lost = http::lost_protection(security_, security))
    throw Error(fmt::format("it would switch off {}; if that is meant, restart the daemon", *lost));
  start_servers(security);
  security_ = security;
}

// Without the process metrics, whose names node_exporter uses for its own.
void Outputs::write_textfile() {
  const auto snapshot = monitor_.snapshot();
  if (snapshot->taken == textfile_of_) return;
  textfile_->write(metrics::render({*snapshot, {}, monitor_.simulated(), load_.status(), std::time(nullptr)}));
  textfile_of_ = snapshot->taken;
}

void Outputs::refresh() {
  for (http::Server& server : servers_) server.close_overdue();
  if (local_server_) local_server_->close_overdue();
  if (!textfile_) return;
  try {
    write_textfile();
    textfile_failing_ = false;
  } catch (const Error& error) {
    if (!std::exchange(textfile_failing_, true)) log::error(error.what());
  }
}

}  // namespace pciemon::serve

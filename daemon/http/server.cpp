#include "http/server.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>
#include <sys/resource.h>

#include <algorithm>
#include <vector>

#include "host/error.h"
#include "host/log.h"
#include "http/connections.h"
#include "http/gzip.h"
#include "http/passwords.h"

namespace pciemon::http {

// What libmicrohttpd's callbacks work with.
struct Context {
  Security security;
  Handler handler;
  Connections connections;
  std::string tls_priorities{};
  std::optional<Passwords> passwords{};
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon{nullptr, MHD_stop_daemon};  // last, so that it stops first
};

namespace {

using Body = std::shared_ptr<const std::string>;

// Room for newcomers, while the connections that they displace are being closed.
constexpr unsigned kConnectionsInTransit = 32;

int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

MHD_Result send(const Context& context, MHD_Connection* connection, const Response& response) {
  auto body = std::make_unique<Body>(response.body);
  const auto release = [](void* held) { delete static_cast<Body*>(held); };
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> reply(
      MHD_create_response_from_buffer_with_free_callback_cls(
          response.body->size(), const_cast<char*>(response.body->data()), release, body.get()),
      MHD_destroy_response);
  if (!reply) return MHD_NO;
  static_cast<void>(body.release());  // the reply owns it now
  const auto header = [&](const char* name, const char* value) { MHD_add_response_header(reply.get(), name, value); };
  header("Content-Type", response.content_type);
  for (const auto& [name, value] : context.security.headers) header(name.c_str(), value.c_str());
  if (!context.security.headers.contains("X-Content-Type-Options")) header("X-Content-Type-Options", "nosniff");
  header("Vary", "Accept-Encoding");
  if (response.gzipped) header("Content-Encoding", "gzip");
  if (response.status == MHD_HTTP_METHOD_NOT_ALLOWED) header("Allow", "GET, HEAD");
  if (response.status == MHD_HTTP_UNAUTHORIZED) header("WWW-Authenticate", "Basic realm=\"pciemon\"");
  return MHD_queue_response(connection, response.status, reply.get());
}

bool has_one_of_the_names(const gnutls_datum_t& encoded, const std::vector<std::string>& names) {
  gnutls_x509_crt_t certificate = nullptr;
  if (gnutls_x509_crt_init(&certificate) < 0) return false;
  const std::unique_ptr<gnutls_x509_crt_int, void (*)(gnutls_x509_crt_t)> owner(certificate, gnutls_x509_crt_deinit);
  if (gnutls_x509_crt_import(certificate, &encoded, GNUTLS_X509_FMT_DER) < 0) return false;
  for (unsigned index = 0;; ++index) {
    std::array<char, 1024> name{};
    std::size_t size = name.size();
    const int kind = gnutls_x509_crt_get_subject_alt_name(certificate, index, name.data(), &size, nullptr);
    if (kind < 0) return false;
    std::string text(name.data(), size);
    if (kind == GNUTLS_SAN_IPADDRESS) {
      std::array<char, INET6_ADDRSTRLEN> address{};
      ::inet_ntop(size == sizeof(in_addr) ? AF_INET : AF_INET6, name.data(), address.data(), address.size());
      text = address.data();
    }
    if (std::ranges::count(names, text) > 0) return true;
  }
}

// libmicrohttpd asks the client for a certificate, and leaves judging it to us.
bool client_is_trusted(const Tls& tls, MHD_Connection* connection) {
  if (tls.client_certificate == Tls::ClientCertificate::kIgnored) return true;
  auto* session = static_cast<gnutls_session_t>(
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
  unsigned chain_length = 0;
  const gnutls_datum_t* chain = gnutls_certificate_get_peers(session, &chain_length);
  if (chain == nullptr)
    return tls.client_certificate == Tls::ClientCertificate::kVerifiedIfGiven && tls.allowed_client_names.empty();
  if (!tls.allowed_client_names.empty() && !has_one_of_the_names(*chain, tls.allowed_client_names)) return false;
  std::string purpose = GNUTLS_KP_TLS_WWW_CLIENT;
  gnutls_typed_vdata_st demand{GNUTLS_DT_KEY_PURPOSE_OID, reinterpret_cast<unsigned char*>(purpose.data()), 0};
  unsigned faults = 0;
  return gnutls_certificate_verify_peers(session, &demand, 1, &faults) == 0 && faults == 0;
}

struct Login {
  std::string user;
  std::string password;
};

std::optional<Login> login_of(MHD_Connection* connection) {
  using Text = std::unique_ptr<char, void (*)(void*)>;
  char* raw_password = nullptr;
  const Text user(MHD_basic_auth_get_username_password(connection, &raw_password), MHD_free);
  const Text password(raw_password, MHD_free);
  return user && password ? std::optional(Login{user.get(), password.get()}) : std::nullopt;
}

MHD_Result answer(Context& context, MHD_Connection* connection, const char* path, void** stage) {
  if (context.security.tls && !client_is_trusted(*context.security.tls, connection)) {
    return send(context, connection, text_response(MHD_HTTP_FORBIDDEN, "A trusted client certificate is needed.\n"));
  }
  const auto login = context.passwords ? login_of(connection) : std::nullopt;
  if (context.passwords && !(login && context.passwords->remembers(login->user, login->password))) {
    // The request is put aside while its password is checked, and then comes here again.
    const bool checked = std::exchange(*stage, &context.passwords) == &context.passwords;
    if (!login || checked)
      return send(context, connection, text_response(MHD_HTTP_UNAUTHORIZED, "A password is needed.\n"));
    const bool queued = context.passwords->check(
        login->user, login->password, [=] { MHD_suspend_connection(connection); },
        [=] { MHD_resume_connection(connection); });
    return queued ? MHD_YES
                  : send(context, connection, text_response(MHD_HTTP_TOO_MANY_REQUESTS, "Too many logins at once.\n"));
  }
  const char* encodings = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
  return send(context, connection,
              context.handler({path, encodings != nullptr && accepts_gzip(encodings), socket_of(connection)}));
}

// NOLINTBEGIN(readability-non-const-parameter): the signature is libmicrohttpd's
MHD_Result on_request(void* context, MHD_Connection* connection, const char* path, const char* method,
                      const char* /*version*/, const char* /*upload*/, std::size_t* upload_size,
                      void** stage) noexcept {
  try {
    if (std::string_view(method) != "GET" && std::string_view(method) != "HEAD") {
      return send(*static_cast<Context*>(context), connection,
                  text_response(MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are served.\n"));
    }
    // The first call comes with the headers. A reply to that one would close the connection.
    if (*stage == nullptr) {
      *stage = connection;
      return MHD_YES;
    }
    return *upload_size > 0 ? MHD_NO : answer(*static_cast<Context*>(context), connection, path, stage);
  } catch (const std::exception& error) {
    log::error(error.what());
    return MHD_NO;
  }
}

// NOLINTEND(readability-non-const-parameter)

void on_answered(void* context, MHD_Connection* connection, void** /*stage*/,
                 MHD_RequestTerminationCode /*how*/) noexcept {
  static_cast<Context*>(context)->connections.answered(socket_of(connection), SteadyClock().now());
}

void on_connection(void* context, MHD_Connection* connection, void** /*own*/,
                   MHD_ConnectionNotificationCode event) noexcept {
  Connections& connections = static_cast<Context*>(context)->connections;
  if (event == MHD_CONNECTION_NOTIFY_STARTED) {
    connections.opened(socket_of(connection), SteadyClock().now());
  } else {
    connections.closed(socket_of(connection));
  }
}

std::vector<MHD_OptionItem> options_for(const Descriptor& socket, unsigned most_connections, Context& context) {
  std::vector<MHD_OptionItem> options{
      {MHD_OPTION_LISTEN_SOCKET, socket.get(), nullptr},
      {MHD_OPTION_CONNECTION_LIMIT, most_connections + kConnectionsInTransit, nullptr},
      {MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes, nullptr},
      {MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, nullptr},
  };
  if (std::optional<Tls>& tls = context.security.tls) {
    context.tls_priorities = priorities_of(*tls);
    options.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, context.tls_priorities.data()});
    options.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate.data()});
    options.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, tls->key.data()});
    if (tls->client_certificate != Tls::ClientCertificate::kIgnored) {
      options.push_back({MHD_OPTION_HTTPS_MEM_TRUST, 0, tls->client_authorities.data()});
    }
  }
  options.push_back({MHD_OPTION_END, 0, nullptr});
  return options;
}

}  // namespace

unsigned make_room_for_connections(std::size_t listeners, std::size_t descriptors_in_use) {
  constexpr rlim_t kForTheDaemon = 48;  // sysfs, the configuration, the load's child, and each server's own
  constexpr rlim_t kFewestConnections = 8;
  const rlim_t taken = descriptors_in_use + kForTheDaemon + listeners * kConnectionsInTransit;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) throw system_failure("read the limit on open files", errno);
  limit.rlim_cur = std::clamp<rlim_t>(taken + listeners * kMostConnections, limit.rlim_cur, limit.rlim_max);
  if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) throw system_failure("raise the limit on open files", errno);
  const rlim_t each = (limit.rlim_cur - std::min(taken, limit.rlim_cur)) / std::max<std::size_t>(listeners, 1);
  return static_cast<unsigned>(std::clamp<rlim_t>(each, kFewestConnections, kMostConnections));
}

Server::Server(const Descriptor& socket, Security security, unsigned most_connections, Handler handler)
    : context_(new Context{std::move(security), std::move(handler), Connections(most_connections)}) {
  Context& context = *context_;
  if (!context.security.password_hashes.empty()) context.passwords.emplace(context.security.password_hashes);
  const unsigned flags =
      MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (context.security.tls ? MHD_USE_TLS : 0);
  auto options = options_for(socket, most_connections, context);
  context.daemon.reset(MHD_start_daemon(flags, 0, nullptr, nullptr, on_request, &context, MHD_OPTION_ARRAY,
                                        options.data(), MHD_OPTION_NOTIFY_COMPLETED, on_answered, &context,
                                        MHD_OPTION_NOTIFY_CONNECTION, on_connection, &context, MHD_OPTION_END));
  if (!context.daemon) throw system_failure("start the HTTP server", errno);
}

Server::~Server() {
  // Otherwise libmicrohttpd would close the caller's socket.
  MHD_quiesce_daemon(context_->daemon.get());
  // It must not be stopped while a request is put aside.
  if (context_->passwords) context_->passwords->stop();
}

void Server::close_overdue() {
  context_->connections.close_waiting_since(SteadyClock().now() - std::chrono::seconds(kRequestSeconds));
}

}  // namespace pciemon::http

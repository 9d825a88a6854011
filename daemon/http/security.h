#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace pciemon::http {

/// Certificates and keys are PEM text.
struct Tls {
  enum class ClientCertificate { kIgnored, kVerifiedIfGiven, kRequired };

  std::string certificate;
  std::string key;
  std::string client_authorities;
  ClientCertificate client_certificate = ClientCertificate::kIgnored;
  std::vector<std::string> allowed_client_names;  ///< With any, a client's certificate must have one of them.
  bool allows_tls12 = true;
  bool allows_tls13 = true;
  /// By GnuTLS's names. With none, its own choice stands.
  std::set<std::string> ciphers;
  std::vector<std::string> groups;

  bool operator==(const Tls&) const = default;
};

struct Security {
  std::optional<Tls> tls;
  std::map<std::string, std::string> password_hashes;  ///< bcrypt, by user. With none, no password is asked for.
  std::map<std::string, std::string> headers;          ///< For every answer.

  [[nodiscard]] bool asks_who_it_is() const {
    return !password_hashes.empty() || (tls && tls->client_certificate == Tls::ClientCertificate::kRequired);
  }
  bool operator==(const Security&) const = default;
};

/// The priority string of GnuTLS.
std::string priorities_of(const Tls& tls);

/// "TLS", "client certificates" or "passwords", if `before` asks for it and `after` does not.
std::optional<std::string_view> lost_protection(const Security& before, const Security& after);

/// Throws Error if the key does not go with the certificate, or something is not PEM.
void check_tls(const Tls& tls);

}  // namespace pciemon::http

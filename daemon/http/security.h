#pragma once

#include <map>
#include <optional>
#include <string>

namespace pciemon::http {

/// Certificates and keys are PEM text.
struct Tls {
  enum class ClientCertificate { kIgnored, kVerifiedIfGiven, kRequired };

  std::string certificate;
  std::string key;
  std::string client_authorities;
  ClientCertificate client_certificate = ClientCertificate::kIgnored;
  bool allows_tls12 = true;

  bool operator==(const Tls&) const = default;
};

struct Security {
  std::optional<Tls> tls;
  std::map<std::string, std::string> password_hashes;  ///< bcrypt, by user. With none, no password is asked for.

  bool operator==(const Security&) const = default;
};

/// Throws Error if the key does not go with the certificate, or something is not PEM.
void check_tls(const Tls& tls);

}  // namespace pciemon::http

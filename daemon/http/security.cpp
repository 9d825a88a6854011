#include "http/security.h"

#include <fmt/format.h>
#include <gnutls/gnutls.h>

#include <memory>

#include "host/error.h"

namespace pciemon::http {
namespace {

// GnuTLS reads through these without writing.
gnutls_datum_t datum(const std::string& text) {
  return {reinterpret_cast<unsigned char*>(const_cast<char*>(text.data())), static_cast<unsigned>(text.size())};
}

}  // namespace

std::string priorities_of(const Tls& tls) {
  std::string text = "NORMAL:-RSA:-VERS-ALL";
  if (tls.allows_tls13) text += ":+VERS-TLS1.3";
  if (tls.allows_tls12) text += ":+VERS-TLS1.2";
  if (!tls.ciphers.empty() && tls.allows_tls12) {
    text += ":-CIPHER-ALL";
    for (const std::string& cipher : tls.ciphers) text += ":+" + cipher;
  }
  if (!tls.groups.empty()) text += ":-GROUP-ALL";
  for (const std::string& group : tls.groups) text += ":+" + group;
  return text;
}

std::optional<std::string_view> lost_protection(const Security& before, const Security& after) {
  if (before.tls && !after.tls) return "TLS";
  if (before.tls && after.tls->client_certificate < before.tls->client_certificate) return "client certificates";
  if (!before.password_hashes.empty() && after.password_hashes.empty()) return "passwords";
  return std::nullopt;
}

void check_tls(const Tls& tls) {
  gnutls_certificate_credentials_t credentials = nullptr;
  if (gnutls_certificate_allocate_credentials(&credentials) < 0)
    throw Error("cannot check the certificate: out of memory");
  const std::unique_ptr<gnutls_certificate_credentials_st, void (*)(gnutls_certificate_credentials_t)> owner(
      credentials, gnutls_certificate_free_credentials);
  const gnutls_datum_t certificate = datum(tls.certificate);
  const gnutls_datum_t key = datum(tls.key);
  if (const int status = gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
      status < 0) {
    throw Error(fmt::format("cert_file and key_file are not a PEM certificate and its unencrypted key: {}",
                            gnutls_strerror(status)));
  }
  const gnutls_datum_t authorities = datum(tls.client_authorities);
  if (tls.client_certificate != Tls::ClientCertificate::kIgnored &&
      gnutls_certificate_set_x509_trust_mem(credentials, &authorities, GNUTLS_X509_FMT_PEM) <= 0) {
    throw Error("client_ca_file holds no PEM certificate");
  }
}

}  // namespace pciemon::http

#include "config/web_config.h"

#include <filesystem>

#include "config/yaml_value.h"
#include "host/error.h"
#include "host/text.h"
#include "http/passwords.h"

namespace pciemon::config {
namespace {

using ClientCertificate = http::Tls::ClientCertificate;

ClientCertificate read_client_auth_type(const YamlValue& value) {
  // The toolkit's other two types ask for a certificate and accept any.
  const std::string type = value.one_of({"NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"});
  if (type == "NoClientCert") return ClientCertificate::kIgnored;
  return type == "VerifyClientCertIfGiven" ? ClientCertificate::kVerifiedIfGiven : ClientCertificate::kRequired;
}

// Nothing older than TLS 1.2 is ever offered.
const std::vector<std::string> kTlsVersions{"TLS10", "TLS11", "TLS12", "TLS13"};

// A suite of Go's, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256. Its key exchange follows from the certificate.
std::string read_cipher(const YamlValue& suite) {
  static const std::map<std::string, std::string> ciphers{{"_AES_128_GCM_", "AES-128-GCM"},
                                                          {"_AES_256_GCM_", "AES-256-GCM"},
                                                          {"_AES_128_CBC_", "AES-128-CBC"},
                                                          {"_AES_256_CBC_", "AES-256-CBC"},
                                                          {"_CHACHA20_POLY1305", "CHACHA20-POLY1305"}};
  for (const auto& [part, cipher] : ciphers) {
    if (suite.text().starts_with("TLS_") && suite.text().find(part) != std::string::npos) return cipher;
  }
  suite.expected("a suite with AES or ChaCha20, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256");
}

std::string read_group(const YamlValue& value) {
  const std::string curve = value.one_of({"CurveP256", "CurveP384", "CurveP521", "X25519"});
  return curve == "X25519" ? "GROUP-X25519" : "GROUP-SECP" + curve.substr(curve.size() - 3) + "R1";
}

void read_http(const YamlValue& section, http::Security& security) {
  const auto read_headers = [&](const YamlValue& headers) {
    for (const auto& [name, value] : headers.entries()) {
      if (printable(value.text()) != value.text()) value.expected("text on one line");
      security.headers[name.one_of({"Content-Security-Policy", "Strict-Transport-Security", "X-Content-Type-Options",
                                    "X-Frame-Options", "X-XSS-Protection"})] = value.text();
    }
  };
  // Every client falls back to HTTP/1.1, which is all that is served.
  section.read_keys(
      {{"headers", read_headers}, {"http2", [](const YamlValue& value) { static_cast<void>(value.boolean()); }}});
}

std::optional<http::Tls> read_tls(const YamlValue& section, const std::filesystem::path& folder) {
  if (section.entries().empty()) return std::nullopt;
  const auto file = [&](std::string& target) {
    return [&](const YamlValue& value) {
      const std::string name = value.text("a file's name");
      try {
        target = read_small_file(folder / name);
      } catch (const Error& error) {
        throw Error(value.place() + error.what(), error.error_number());
      }
    };
  };
  const auto inline_text = [](std::string& target) {
    return [&target](const YamlValue& value) { target = value.text("PEM text"); };
  };
  http::Tls tls;
  section.read_keys({
      {"cert_file", file(tls.certificate)},
      {"key_file", file(tls.key)},
      {"client_ca_file", file(tls.client_authorities)},
      {"cert", inline_text(tls.certificate)},
      {"key", inline_text(tls.key)},
      {"client_ca", inline_text(tls.client_authorities)},
      {"client_allowed_sans",
       [&](const YamlValue& list) {
         for (const YamlValue& name : list.items()) tls.allowed_client_names.push_back(name.text());
       }},
      {"cipher_suites",
       [&](const YamlValue& list) {
         for (const YamlValue& suite : list.items()) tls.ciphers.insert(read_cipher(suite));
       }},
      {"curve_preferences",
       [&](const YamlValue& list) {
         for (const YamlValue& curve : list.items()) tls.groups.push_back(read_group(curve));
       }},
      // Go has ignored it since 1.17.
      {"prefer_server_cipher_suites", [](const YamlValue& value) { static_cast<void>(value.boolean()); }},
      {"max_version",
       [&](const YamlValue& value) {
         tls.allows_tls13 = value.one_of({"TLS12", "TLS13"}) == "TLS13";
       }},
      {"client_auth_type", [&](const YamlValue& value) { tls.client_certificate = read_client_auth_type(value); }},
      {"min_version", [&](const YamlValue& value) { tls.allows_tls12 = value.one_of(kTlsVersions) != "TLS13"; }},
  });
  if (tls.certificate.empty() || tls.key.empty())
    section.refuse("'cert_file' and 'key_file' are both needed, and not empty");
  if (tls.client_authorities.empty() != (tls.client_certificate == ClientCertificate::kIgnored)) {
    section.refuse("'client_ca_file' and a 'client_auth_type' that verifies must be given together");
  }
  if (!tls.allowed_client_names.empty() && tls.client_authorities.empty())
    section.refuse("'client_allowed_sans' needs a 'client_auth_type' that verifies");
  if (!tls.allows_tls12 && !tls.allows_tls13) section.refuse("'min_version' is above 'max_version'");
  try {
    http::check_tls(tls);
  } catch (const Error& error) {
    section.refuse(error.what());
  }
  return tls;
}

void read_users(const YamlValue& section, http::Security& security) {
  for (const auto& [user, hash] : section.entries()) {
    if (user.text().find(':') != std::string::npos) user.expected("a user's name without a colon");
    // The value is not quoted in the message, since it may be a password that was never hashed.
    if (!http::is_bcrypt_hash(hash.text("a bcrypt hash"))) {
      hash.refuse("expected a bcrypt hash of cost 4 to 16, as from 'htpasswd -nBC 10 USER'");
    }
    security.password_hashes[user.text()] = hash.text();
  }
}

}  // namespace

http::Security load_web_config(const std::string& path) {
  http::Security security;
  const auto folder = std::filesystem::path(path).parent_path();
  YamlValue::parse(read_small_file(path), path)
      .read_keys({{"tls_server_config", [&](const YamlValue& section) { security.tls = read_tls(section, folder); }},
                  {"http_server_config", [&](const YamlValue& section) { read_http(section, security); }},
                  {"basic_auth_users", [&](const YamlValue& section) { read_users(section, security); }}});
  return security;
}

}  // namespace pciemon::config

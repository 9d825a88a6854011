#include "config/web_config.h"

#include <filesystem>

#include "config/yaml_value.h"
#include "host/error.h"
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
  http::Tls tls;
  section.read_keys({
      {"cert_file", file(tls.certificate)},
      {"key_file", file(tls.key)},
      {"client_ca_file", file(tls.client_authorities)},
      {"client_auth_type", [&](const YamlValue& value) { tls.client_certificate = read_client_auth_type(value); }},
      {"min_version",
       [&](const YamlValue& value) {
         tls.allows_tls12 = value.one_of({"TLS12", "TLS13"}) == "TLS12";
       }},
  });
  if (tls.certificate.empty() || tls.key.empty())
    section.refuse("'cert_file' and 'key_file' are both needed, and not empty");
  if (tls.client_authorities.empty() != (tls.client_certificate == ClientCertificate::kIgnored)) {
    section.refuse("'client_ca_file' and a 'client_auth_type' that verifies must be given together");
  }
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
                  {"basic_auth_users", [&](const YamlValue& section) { read_users(section, security); }}});
  return security;
}

}  // namespace pciemon::config

#pragma once

#include <string>

#include "http/security.h"

namespace pciemon::config {

/// Reads the file of --web.config.file, in the format of Prometheus's exporter-toolkit, and the certificates that it
/// names. A key that pciemon does not support is refused: ignoring one could leave a server less guarded than its
/// owner believes. Throws Error.
http::Security load_web_config(const std::string& path);

}  // namespace pciemon::config

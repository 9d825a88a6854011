#pragma once

#include <string>

#include "capture.h"
#include "config/config.h"
#include "environment.h"

namespace pciemon::commands {

/// The flags of every command that reads a machine.
struct SourceOptions {
  std::string config_file;
  std::string sysfs_root = "/sys";
  std::string procfs_root = "/proc";
  std::string capture_file;
  bool demo = false;

  [[nodiscard]] bool is_this_machine() const { return !demo && capture_file.empty() && sysfs_root == "/sys"; }

  [[nodiscard]] config::Config load_config() const {
    return config_file.empty() ? config::Config{} : config::load_config(config_file);
  }

  [[nodiscard]] Environment environment() const {
    if (!capture_file.empty()) return load_capture(capture_file);
    return demo ? simulated_environment(sim::make_demo_server(real_clock()))
                : real_environment(sysfs_root, procfs_root);
  }
};

}  // namespace pciemon::commands

#pragma once

#include <string>

#include "config/config.h"
#include "environment.h"

namespace pciemon::commands {

/// The flags of every command that reads a machine.
struct SourceOptions {
  std::string config_file;
  std::string sysfs_root = "/sys";
  std::string procfs_root = "/proc";
  bool demo = false;

  [[nodiscard]] config::Config load_config() const {
    return config_file.empty() ? config::Config{} : config::load_config(config_file);
  }

  [[nodiscard]] Environment environment() const {
    return demo ? simulated_environment(sim::make_demo_server(real_clock()))
                : real_environment(sysfs_root, procfs_root);
  }
};

}  // namespace pciemon::commands

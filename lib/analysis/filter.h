#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pciemon::analysis {

/// What a user can ask for a port by.
struct PortNames {
  std::string port;
  std::string name;
  std::optional<int> socket;
  std::vector<std::string> devices;  ///< Their addresses and kernel names.
  std::vector<std::string> classes;

  bool operator==(const PortNames&) const = default;
};

/// Which ports to show. Each kind of condition that is given must hold.
struct Filter {
  /// A port, or a device's address, name, class or path in /dev; any one of them matches.
  std::vector<std::string> names;
  std::optional<int> socket;

  [[nodiscard]] bool matches(const PortNames& port) const;
};

}  // namespace pciemon::analysis

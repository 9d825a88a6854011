#pragma once

#include "commands/source.h"

/// The commands that describe a machine and end. Each returns its exit status, and throws Error.
namespace pciemon::commands {

struct DescribeOptions {
  SourceOptions source;
  bool json = false;
  std::string output_file;
};

int show_topology(const DescribeOptions& options);

/// Returns 1 if traffic cannot be counted.
int doctor(const DescribeOptions& options);

int capture(const DescribeOptions& options);

}  // namespace pciemon::commands

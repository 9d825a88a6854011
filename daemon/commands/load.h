#pragma once

#include <optional>
#include <string>

namespace pciemon::commands {

/// Quantities are as they were typed.
struct LoadOptions {
  std::string kernel;
  std::optional<std::size_t> threads;
  std::string duration = "3s";
  std::string size;
  std::string rate;
  std::string instruction_set;
  bool json = false;
  bool background = false;

  // stream
  std::string only;
  std::string sweep;
  // flops
  std::string precision = "double";
  bool peak = false;
  // disk
  std::string path = ".";
  std::string block_size = "128KiB";
  std::size_t depth = 32;
  bool random = false;
  // gpu
  std::string device;
  // roofline
  bool gpu = false;
  std::string svg_file;
  std::string memory_rate;
  std::string compute_rate;
  std::string link_rate;
  std::string job_bytes;
  std::string job_flops;
  std::string job_transfer;

  bool operator==(const LoadOptions&) const = default;
};

/// Throws Error if a quantity is not of its form. Nothing is run.
void check_load_options(const LoadOptions& options);

/// Runs a kernel and prints its results. Ctrl-C ends it early, with the results so far. Throws Error.
int run_load(const LoadOptions& options);

}  // namespace pciemon::commands

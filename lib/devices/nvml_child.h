#pragma once

#include <map>
#include <string>

#include "model/device_traffic.h"

/// The process in which NVML lives. While the library is open, no GPU can be reset, and any call may hang.
///
/// For each byte on its standard input, it writes a line for each GPU that answers, and then an empty line.
namespace pciemon::devices {

/// The line rate of each GPU's link.
using GpuRates = std::map<pci::Address, double>;

/// Runs until its input ends. Throws Error if NVML cannot be used.
void serve_gpu_counts(const GpuRates& rates);

std::string line_of(const DeviceTraffic& totals);
std::optional<DeviceTraffic> parse_gpu_line(std::string_view line);

}  // namespace pciemon::devices

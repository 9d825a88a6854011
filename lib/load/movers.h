#pragma once

#include <functional>
#include <string>

#include "host/clock.h"

/// Loads of known size, for `verify`. Each is set up once, and then moves nothing between its calls. All throw Error.
namespace pciemon::load {

/// Moves data for about this long, and returns the bytes once the last has arrived.
using Mover = std::function<double(Duration)>;

/// The disk is opened only for reading.
Mover disk_reader(const std::string& path);

/// Writes a file without a name in this folder.
Mover scratch_writer(const std::string& folder);

Mover gpu_uploader(const std::string& device);
Mover gpu_downloader(const std::string& device);

/// The card reads the bytes from memory, and writes them back.
Mover rdma_looper(const std::string& device);

/// STREAM's copy, by the CPUs of one NUMA node in the memory of another or the same. It reads the bytes, and writes
/// them.
Mover memory_copier(int node_of_cpus, int node_of_memory);

}  // namespace pciemon::load

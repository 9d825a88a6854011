#pragma once

#include <string>
#include <vector>

#include "host/clock.h"
#include "host/file_tree.h"

/// Facts about the running system.
namespace pciemon {

/// Such as "6.12.1-amd64", or empty if it cannot be read.
std::string read_kernel_release(const FileTree& procfs);

/// Empty if it cannot be read.
std::string read_host_name(const FileTree& procfs);

/// Such as "2026-03-01T09:30:00Z".
std::string utc_time_now();

/// The name of each process.
std::vector<std::string> read_process_names(const FileTree& procfs);

/// All that the calling thread has used.
Duration cpu_time_of_this_thread();

}  // namespace pciemon

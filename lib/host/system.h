#pragma once

#include <string>
#include <vector>

#include "host/file_tree.h"

/// Facts about the running system, from procfs.
namespace pciemon {

/// Such as "6.12.1-amd64", or empty if it cannot be read.
std::string read_kernel_release(const FileTree& procfs);

/// Empty if it cannot be read.
std::string read_host_name(const FileTree& procfs);

/// The name of each process.
std::vector<std::string> read_process_names(const FileTree& procfs);

}  // namespace pciemon

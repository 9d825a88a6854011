#pragma once

#include <string>

#include "host/descriptor.h"

namespace pciemon {

/// Reads a file to its end. Throws Error, also for a file of more than `largest` bytes.
std::string read_whole_file(const std::string& path, std::size_t largest);

/// The same for an open file, from its present position. `name` is for messages.
std::string read_to_end(const Descriptor& file, const std::string& name, std::size_t largest);

/// Writes a file that all may read, such that a reader sees either the old text or the new. Throws Error with `remedy`.
void replace_file(const std::string& path, std::string_view text, const std::string& remedy);

}  // namespace pciemon

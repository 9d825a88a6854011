#pragma once

#include <string>

#include "host/descriptor.h"

namespace pciemon {

/// Reads a file to its end. Throws Error, also for a file of more than `largest` bytes.
std::string read_whole_file(const std::string& path, std::size_t largest);

/// The same for an open file, from its present position. `name` is for messages.
std::string read_to_end(const Descriptor& file, const std::string& name, std::size_t largest);

enum class Keeping {
  kUntilTheNextWrite,  ///< For a file that is written every second, and not worth a sync.
  kThroughACrash,
  kWithTheEarlierFile,  ///< That too, and an earlier file stays under a free name: see set_aside().
};

enum class Readers {
  kAll,
  kByTheUmask,
  kOwner,  ///< Under sudo, that is the user who ran it.
};

/// Gives a new, open file its mode and owner. Returns false, with errno set, if that fails.
bool admit(Readers readers, const Descriptor& file);

/// The one way to write a file that must last: beside its target, synced, and then renamed. So whatever happens, the
/// path has the earlier text or the whole new one. A link is replaced, and not followed. Unless it is for its owner
/// alone, it has the mode of an earlier file. Returns the earlier file's new name, if it has one. Throws Error with
/// `remedy`.
std::string replace_file(const std::string& path, std::string_view text, const std::string& remedy,
                         Keeping keeping = Keeping::kThroughACrash, Readers readers = Readers::kAll);

/// Renames a file to the first free name of PATH.1, PATH.2 and so on, and returns that. Throws Error.
std::string set_aside(const std::string& path);

}  // namespace pciemon

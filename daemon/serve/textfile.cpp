#include "serve/textfile.h"

#include <fcntl.h>
#include <unistd.h>

#include "host/error.h"
#include "host/whole_file.h"

namespace pciemon::serve {

Textfile::~Textfile() { ::unlink(path_.c_str()); }

void Textfile::write(std::string_view text) const {
  try {
    replace_file(path_, text, "the daemon's user must be able to write its folder", Keeping::kUntilTheNextWrite);
  } catch (const Error&) {
    // A folder that has been closed to us still lets us empty our own file.
    if (::unlink(path_.c_str()) != 0)
      static_cast<void>(Descriptor(::open(path_.c_str(), O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC)));
    throw;
  }
}

}  // namespace pciemon::serve

#include "serve/textfile.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "host/descriptor.h"
#include "host/error.h"

namespace pciemon::serve {

Textfile::~Textfile() { ::unlink(path_.c_str()); }

void Textfile::write(std::string_view text) const {
  constexpr mode_t kReadableByAll = 0644;
  std::string temporary = path_ + ".XXXXXX";  // the collector reads only names that end in .prom
  const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
  if (file && write_all(file.get(), text) && ::fchmod(file.get(), kReadableByAll) == 0 &&
      std::rename(temporary.c_str(), path_.c_str()) == 0) {
    return;
  }
  const int failure = errno;
  if (file) ::unlink(temporary.c_str());
  throw system_failure(
      "write " + path_, failure,
      "the daemon's user must be able to write its folder, which under systemd also takes ReadWritePaths=");
}

}  // namespace pciemon::serve

#include "serve/textfile.h"

#include <unistd.h>

#include "host/whole_file.h"

namespace pciemon::serve {

Textfile::~Textfile() { ::unlink(path_.c_str()); }

void Textfile::write(std::string_view text) const {
  replace_file(path_, text,
               "the daemon's user must be able to write its folder, which under systemd also takes ReadWritePaths=");
}

}  // namespace pciemon::serve

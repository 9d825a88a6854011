#include "serve/textfile.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "host/error.h"
#include "host/whole_file.h"

namespace pciemon::serve {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLinkedTextfile = "/run/pciemon/pciemon.prom";
constexpr const char* kWayBack = "/run/pciemon/textfile-link";

bool leads_to_our_file(const fs::path& link) {
  std::error_code no_link;
  return fs::read_symlink(link, no_link) == kLinkedTextfile;
}

void replace_by_link(const std::string& path, const std::string& target) {
  ::unlink(path.c_str());
  if (::symlink(target.c_str(), path.c_str()) != 0) throw system_failure("make the link " + path, errno);
}

}  // namespace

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

void make_textfile_link(const std::string& textfile) {
  if (textfile.empty() || textfile == kLinkedTextfile) return;
  replace_by_link(kWayBack, fs::absolute(textfile));
  replace_by_link(textfile, kLinkedTextfile);
}

// The daemon's user could change the way back, so root removes nothing but a link to our own file.
void remove_textfile_link() {
  std::error_code no_link;
  if (const fs::path link = fs::read_symlink(kWayBack, no_link); leads_to_our_file(link)) ::unlink(link.c_str());
}

std::string textfile_to_write(const std::string& textfile) {
  const bool is_closed =
      leads_to_our_file(textfile) && ::access(fs::absolute(textfile).parent_path().c_str(), W_OK) != 0;
  return is_closed ? kLinkedTextfile : textfile;
}

}  // namespace pciemon::serve

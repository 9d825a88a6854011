#pragma once

#include <string>

/// The sandboxed service cannot write node_exporter's folder, which belongs to another user. So its unit, as root, puts
/// a symbolic link there, and the daemon writes the file that it leads to.
namespace pciemon::serve {

/// Does nothing if `textfile` is empty. Throws Error.
void make_textfile_link(const std::string& textfile);

/// Removes the link that was made last, whatever the configuration says by now.
void remove_textfile_link();

/// The file that the daemon is to replace: `textfile` itself if its folder allows that, and otherwise its link's
/// target.
std::string textfile_to_write(const std::string& textfile);

}  // namespace pciemon::serve

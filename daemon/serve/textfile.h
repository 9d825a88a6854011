#pragma once

#include <string>

namespace pciemon::serve {

/// A file for node_exporter's textfile collector, which never sees it half written. It is removed when this is
/// destroyed, or node_exporter would go on serving the last figures as if they were new.
class Textfile {
 public:
  explicit Textfile(std::string path) : path_(std::move(path)) {}
  Textfile(const Textfile&) = delete;
  Textfile& operator=(const Textfile&) = delete;
  ~Textfile();

  /// Throws Error, and then removes the file.
  void write(std::string_view text) const;

 private:
  std::string path_;
};

// The sandboxed service cannot write node_exporter's folder, which belongs to another user. So its unit, as root, puts
// a symbolic link there, and the daemon writes the file that it leads to.

/// Does nothing if `textfile` is empty. Throws Error.
void make_textfile_link(const std::string& textfile);

/// Removes the link that was made last, whatever the configuration says by now.
void remove_textfile_link();

/// The file that the daemon is to replace: `textfile` itself if its folder allows that, and otherwise its link's
/// target.
std::string textfile_to_write(const std::string& textfile);

}  // namespace pciemon::serve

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

}  // namespace pciemon::serve

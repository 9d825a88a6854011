#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/text.h"

namespace pciemon {

/// The seam for sysfs and procfs. Paths are relative to the tree's root.
///
/// Devices vanish at any moment, so a file that is missing, or that its driver will not fill, is an absent value. A
/// read that fails because this process is short of descriptors or memory says nothing about the file, and throws
/// Error.
class FileTree {
 public:
  virtual ~FileTree() = default;

  /// The file's text without surrounding white space.
  [[nodiscard]] virtual std::optional<std::string> read(const std::string& path) const = 0;
  /// Four little-endian bytes of a binary file. Reading no more than these leaves a device's other registers alone.
  [[nodiscard]] virtual std::optional<std::uint32_t> read_dword(const std::string& path, unsigned offset) const = 0;
  /// Reads the first four bytes of a file again and again, for the sake of what each read makes the hardware do.
  virtual void read_repeatedly(const std::string& /*path*/, unsigned /*times*/) const {}
  /// The names in a folder, sorted.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& path) const = 0;
  [[nodiscard]] virtual std::optional<std::string> link_target(const std::string& path) const = 0;

  template <typename T>
  [[nodiscard]] std::optional<T> read_integer(const std::string& path) const {
    const auto text = read(path);
    return text ? parse_integer<T>(*text) : std::nullopt;
  }
};

class DiskTree final : public FileTree {
 public:
  explicit DiskTree(const std::string& root) : root_(root + "/") {}

  [[nodiscard]] std::optional<std::string> read(const std::string& path) const override;
  [[nodiscard]] std::optional<std::uint32_t> read_dword(const std::string& path, unsigned offset) const override;
  void read_repeatedly(const std::string& path, unsigned times) const override;
  [[nodiscard]] std::vector<std::string> list(const std::string& path) const override;
  [[nodiscard]] std::optional<std::string> link_target(const std::string& path) const override;

 private:
  std::string root_;
};

}  // namespace pciemon

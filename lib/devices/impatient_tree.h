#pragma once

#include <future>
#include <map>
#include <memory>

#include "host/file_tree.h"

namespace pciemon::devices {

/// For files that a driver fills by asking its firmware, such as a network card's `speed`. Each is read on a thread of
/// its own, and is absent if the answer does not come at once. The next read of that file gets the late answer.
class ImpatientTree final : public FileTree {
 public:
  explicit ImpatientTree(std::shared_ptr<const FileTree> tree) : tree_(std::move(tree)) {}

  [[nodiscard]] std::optional<std::string> read(const std::string& path) const override;
  [[nodiscard]] std::optional<std::uint32_t> read_dword(const std::string& path, unsigned offset) const override {
    return tree_->read_dword(path, offset);
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& path) const override { return tree_->list(path); }
  [[nodiscard]] std::optional<std::string> link_target(const std::string& path) const override {
    return tree_->link_target(path);
  }

 private:
  std::shared_ptr<const FileTree> tree_;
  mutable std::map<std::string, std::future<std::optional<std::string>>> unanswered_;
};

}  // namespace pciemon::devices

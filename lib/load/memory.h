#pragma once

#include <cstddef>
#include <memory>

namespace pciemon::load {

/// Memory that is aligned for huge pages and not yet touched, so that each page goes to the NUMA node of the thread
/// that writes it first. Copies share it.
class Pages {
 public:
  /// Throws Error. The data starts `skew` bytes into a huge page, which keeps arrays out of each other's cache sets.
  explicit Pages(std::size_t bytes, std::size_t skew = 0);

  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data_.get());
  }

 private:
  std::shared_ptr<void> data_;
};

}  // namespace pciemon::load

#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>

namespace pciemon::load {

/// One OpenCL device, with a queue. The constructor loads the runtime, so the rest of the program works without one.
/// Every function throws Error, and waits for the device to finish.
class OpenCl {
 public:
  using Buffer = std::shared_ptr<std::remove_pointer_t<cl_mem>>;
  using Kernel = std::shared_ptr<std::remove_pointer_t<cl_kernel>>;

  /// `choice` is a device's number or its PCI address. Without one it is the first GPU.
  explicit OpenCl(const std::string& choice);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_gpu() const;
  [[nodiscard]] std::size_t largest_buffer() const;
  [[nodiscard]] std::size_t compute_units() const;
  [[nodiscard]] std::size_t float_lanes() const;

  [[nodiscard]] Buffer allocate(std::size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;
  /// Host memory that the device can reach without a copy in between.
  [[nodiscard]] std::shared_ptr<void> allocate_pinned(std::size_t bytes) const;
  void write(const Buffer& buffer, const void* from, std::size_t bytes) const;
  void read(const Buffer& buffer, void* to, std::size_t bytes) const;

  /// The source's kernel must be called "work", and take two buffers.
  [[nodiscard]] Kernel compile(const std::string& source, const Buffer& out, const Buffer& in) const;
  void launch(const Kernel& kernel, std::size_t items) const;

 private:
  cl_device_id device_;
  std::shared_ptr<std::remove_pointer_t<cl_context>> context_;
  std::shared_ptr<std::remove_pointer_t<cl_command_queue>> queue_;
};

}  // namespace pciemon::load

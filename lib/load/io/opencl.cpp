#include "load/io/opencl.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "host/error.h"
#include "host/file_tree.h"
#include "host/text.h"

// An OpenCL function by its name, with its own type.
#define PCIEMON_CL(name) reinterpret_cast<decltype(&::name)>(opencl_symbol(#name))

namespace pciemon::load {
namespace {

constexpr const char* kRuntimeRemedy = "install ocl-icd-libopencl1 and the OpenCL driver of the GPU's maker";

void* opencl_symbol(const char* name) {
  static void* const library = ::dlopen("libOpenCL.so.1", RTLD_NOW);
  void* symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw unavailable(fmt::format("cannot load {} from libOpenCL.so.1; {}", name, kRuntimeRemedy));
  return symbol;
}

// A GPU maker's OpenCL offers nothing until the GPU's driver has started.
Error no_such_gpu(const std::string& cause) {
  const auto is_of_a_gpu_maker = [](const std::string& file) {
    return file.starts_with("nvidia") || file.starts_with("amdocl") || file.starts_with("intel");
  };
  return std::ranges::any_of(DiskTree("/etc/OpenCL/vendors").list(""), is_of_a_gpu_maker) ? not_ready(cause)
                                                                                          : unavailable(cause);
}

void check_cl(cl_int status, std::string_view operation) {
  if (status != CL_SUCCESS) throw Error(fmt::format("cannot {}: OpenCL error {}", operation, status));
}

std::vector<cl_device_id> all_devices() {
  constexpr cl_uint kMost = 64;
  std::array<cl_platform_id, kMost> platforms{};
  cl_uint platform_count = 0;
  PCIEMON_CL(clGetPlatformIDs)(kMost, platforms.data(), &platform_count);
  std::vector<cl_device_id> devices;
  for (cl_uint i = 0; i < std::min(platform_count, kMost); ++i) {
    std::array<cl_device_id, kMost> found{};
    cl_uint count = 0;
    PCIEMON_CL(clGetDeviceIDs)(platforms.at(i), CL_DEVICE_TYPE_ALL, kMost, found.data(), &count);
    devices.insert(devices.end(), found.begin(), found.begin() + std::min(count, kMost));
  }
  if (devices.empty()) throw no_such_gpu(fmt::format("there is no OpenCL device; {}", kRuntimeRemedy));
  return devices;
}

template <typename T>
T device_info(cl_device_id device, cl_device_info what) {
  T value{};
  PCIEMON_CL(clGetDeviceInfo)(device, what, sizeof value, &value, nullptr);
  return value;
}

std::string device_name(cl_device_id device) {
  return printable(device_info<std::array<char, 1024>>(device, CL_DEVICE_NAME).data());
}

// ROCm lacks the extension cl_khr_pci_bus_info. Its own, cl_amd_device_attribute_query, does not tell the PCI domain.
bool may_be_at(cl_device_id device, const std::string& address) {
  constexpr cl_device_info kPciBusInfo = 0x410f;
  constexpr cl_device_info kTopologyOfAmd = 0x4037;
  struct AmdTopology {
    cl_uint type;  // 1 for PCIe
    std::array<cl_uchar, 17> unused;
    cl_uchar bus;
    cl_uchar device;
    cl_uchar function;
  };
  const auto place = device_info<std::array<cl_uint, 4>>(device, kPciBusInfo);
  if (place != std::array<cl_uint, 4>{})
    return address == fmt::format("{:04x}:{:02x}:{:02x}.{}", place[0], place[1], place[2], place[3]);
  const auto amd = device_info<AmdTopology>(device, kTopologyOfAmd);
  return amd.type == 1 && address.ends_with(fmt::format(":{:02x}:{:02x}.{}", amd.bus, amd.device, amd.function));
}

// Two runtimes may offer the same GPU.
void* platform_of(cl_device_id device) { return device_info<void*>(device, CL_DEVICE_PLATFORM); }

bool is_of_gpu_type(cl_device_id device) {
  return (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

cl_device_id choose_device(const std::string& choice) {
  const auto devices = all_devices();
  std::vector<std::string> known;
  std::vector<cl_device_id> at_that_address;
  for (cl_device_id device : devices) {
    if (choice.empty() ? is_of_gpu_type(device) : choice == std::to_string(known.size())) return device;
    if (may_be_at(device, choice)) at_that_address.push_back(device);
    known.push_back(fmt::format("{} ({})", known.size(), device_name(device)));
  }
  const auto is_of_first_platform = [&](cl_device_id device) {
    return platform_of(device) == platform_of(at_that_address.front());
  };
  if (std::ranges::count_if(at_that_address, is_of_first_platform) > 1) {
    throw unavailable(
        fmt::format("OpenCL does not tell the PCI domains of {} apart; choose one by its number", join(known, ", ")));
  }
  if (!at_that_address.empty()) return at_that_address.front();
  if (choice.empty())
    throw no_such_gpu(fmt::format("OpenCL offers no GPU, only {}; choose one of those with --device, or {}",
                                  join(known, ", "), kRuntimeRemedy));
  throw no_such_gpu(fmt::format("there is no OpenCL device '{}', only {}", printable(choice), join(known, ", ")));
}

}  // namespace

OpenCl::OpenCl(const std::string& choice) : device_(choose_device(choice)) {
  cl_int status = 0;
  context_.reset(PCIEMON_CL(clCreateContext)(nullptr, 1, &device_, nullptr, nullptr, &status),
                 PCIEMON_CL(clReleaseContext));
  check_cl(status, "open " + name());
  queue_.reset(PCIEMON_CL(clCreateCommandQueue)(context_.get(), device_, 0, &status),
               PCIEMON_CL(clReleaseCommandQueue));
  check_cl(status, "make a queue on " + name());
}

std::string OpenCl::name() const { return device_name(device_); }
bool OpenCl::is_gpu() const { return is_of_gpu_type(device_); }

std::size_t OpenCl::largest_buffer() const { return device_info<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE); }
std::size_t OpenCl::compute_units() const { return device_info<cl_uint>(device_, CL_DEVICE_MAX_COMPUTE_UNITS); }
std::size_t OpenCl::float_lanes() const {
  return std::clamp<cl_uint>(device_info<cl_uint>(device_, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 1, 16);
}

OpenCl::Buffer OpenCl::allocate(std::size_t bytes, cl_mem_flags flags) const {
  cl_int status = 0;
  Buffer buffer(PCIEMON_CL(clCreateBuffer)(context_.get(), flags, bytes, nullptr, &status),
                PCIEMON_CL(clReleaseMemObject));
  check_cl(status, fmt::format("allocate {} bytes", bytes));
  return buffer;
}

std::shared_ptr<void> OpenCl::allocate_pinned(std::size_t bytes) const {
  const Buffer buffer = allocate(bytes, CL_MEM_ALLOC_HOST_PTR);
  cl_int status = 0;
  void* mapped = PCIEMON_CL(clEnqueueMapBuffer)(queue_.get(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                                bytes, 0, nullptr, nullptr, &status);
  check_cl(status, "map pinned memory");
  return {mapped, [buffer, queue = queue_, unmap = PCIEMON_CL(clEnqueueUnmapMemObject),
                   finish = PCIEMON_CL(clFinish)](void* start) {
            unmap(queue.get(), buffer.get(), start, 0, nullptr, nullptr);
            finish(queue.get());
          }};
}

// A blocking write may return as soon as the data is staged, so the queue is finished too.
void OpenCl::write(const Buffer& buffer, const void* from, std::size_t bytes) const {
  check_cl(PCIEMON_CL(clEnqueueWriteBuffer)(queue_.get(), buffer.get(), CL_FALSE, 0, bytes, from, 0, nullptr, nullptr),
           "upload");
  check_cl(PCIEMON_CL(clFinish)(queue_.get()), "upload");
}

void OpenCl::read(const Buffer& buffer, void* to, std::size_t bytes) const {
  check_cl(PCIEMON_CL(clEnqueueReadBuffer)(queue_.get(), buffer.get(), CL_TRUE, 0, bytes, to, 0, nullptr, nullptr),
           "download");
}

OpenCl::Kernel OpenCl::compile(const std::string& source, const Buffer& out, const Buffer& in) const {
  cl_int status = 0;
  const char* text = source.c_str();
  const std::shared_ptr<std::remove_pointer_t<cl_program>> program(
      PCIEMON_CL(clCreateProgramWithSource)(context_.get(), 1, &text, nullptr, &status), PCIEMON_CL(clReleaseProgram));
  check_cl(status, "make a kernel");
  check_cl(PCIEMON_CL(clBuildProgram)(program.get(), 1, &device_, "-w -cl-mad-enable", nullptr, nullptr),
           "compile a kernel");
  Kernel kernel(PCIEMON_CL(clCreateKernel)(program.get(), "work", &status), PCIEMON_CL(clReleaseKernel));
  check_cl(status, "make a kernel");
  for (cl_uint index = 0; cl_mem buffer : {out.get(), in.get()}) {
    check_cl(PCIEMON_CL(clSetKernelArg)(kernel.get(), index++, sizeof(void*), &buffer), "pass a buffer to a kernel");
  }
  return kernel;
}

void OpenCl::launch(const Kernel& kernel, std::size_t items) const {
  check_cl(
      PCIEMON_CL(clEnqueueNDRangeKernel)(queue_.get(), kernel.get(), 1, nullptr, &items, nullptr, 0, nullptr, nullptr),
      "launch a kernel");
  check_cl(PCIEMON_CL(clFinish)(queue_.get()), "run a kernel");
}

}  // namespace pciemon::load

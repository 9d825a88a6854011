#include <fmt/format.h>

#include <algorithm>

#include "commands/commands.h"
#include "commands/load_run.h"
#include "host/flags.h"
#include "pci/address.h"

namespace pciemon::commands {
namespace {

template <typename Target, typename Value>
CLI::Option* add_amount_flag(CLI::App& command, const std::string& name, Target& target, const load::Form<Value>& form,
                             const std::string& help) {
  return add_parsed_flag(command, name, target, form.parse, form.description, help)->type_name(form.type_name);
}

template <typename Value, typename Target>
CLI::Option* add_load_choice_flag(CLI::App& command, const std::string& name, Target& target,
                                  const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  const auto parse = [choices](const std::string& text) {
    const auto choice = std::ranges::find(choices, text, &std::pair<std::string, Value>::first);
    return choice == choices.end() ? std::nullopt : std::optional(choice->second);
  };
  return add_parsed_flag(command, name, target, parse, "one of " + join(words, ", "), help)
      ->type_name(join(words, "|"));
}

CLI::Option* add_opencl_device_flag(CLI::App& command, load::GpuOptions& options) {
  // lspci's short form of an address is completed to the form that OpenCL reports.
  const auto store = [&options](const std::string& text) {
    const auto address = pci::parse_address(text);
    options.device = address ? to_string(*address) : text;
  };
  return command
      .add_option_function<std::string>("--device", store, "The OpenCL device's number or PCI address [the first GPU]")
      ->type_name("DEVICE");
}

struct KernelHelp {
  const char* summary;
  const char* size;  // The help of --size, if the kernel takes one.
  const char* example;
};

constexpr const char* kArraySizeHelp = "Bytes in each array, such as 2GiB [four times the last-level caches]";

// Each overload of add_own_flags adds the flags that only its kernel has, and returns that kernel's help.

KernelHelp add_own_flags(CLI::App& command, load::StreamOptions& options, LoadRequest& /*request*/) {
  using load::StreamPass;
  using load::Sweep;
  add_load_choice_flag<StreamPass::Operation>(command, "--only", options.only,
                                              {{"copy", StreamPass::kCopy},
                                               {"scale", StreamPass::kScale},
                                               {"add", StreamPass::kAdd},
                                               {"triad", StreamPass::kTriad}},
                                              "Run only this operation [all four; triad with --rate]");
  add_load_choice_flag<Sweep>(
      command, "--sweep", options.sweep,
      {{"threads", Sweep::kThreads}, {"size", Sweep::kSize}, {"numa", Sweep::kNuma}, {"width", Sweep::kWidth}},
      "Repeat the run by thread count, array size, pair of NUMA nodes or vector width");
  return {"Measure memory bandwidth with the four operations of the STREAM benchmark", kArraySizeHelp,
          "stream --only triad --sweep threads"};
}

KernelHelp add_own_flags(CLI::App& command, load::FlopsOptions& options, LoadRequest& /*request*/) {
  add_load_choice_flag<load::Precision>(command, "--precision", options.precision,
                                        {{"single", load::Precision::kSingle}, {"double", load::Precision::kDouble}},
                                        "The precision of the floating-point numbers [double]");
  command.add_flag("--peak", options.only_peak, "Run only the fastest case: multiply-adds on the widest vectors");
  return {"Measure floating-point adds and multiply-adds at each vector width", nullptr,
          "flops --peak --precision single"};
}

KernelHelp add_own_flags(CLI::App& /*command*/, load::StrideOptions& /*options*/, LoadRequest& /*request*/) {
  return {"Measure how much memory bandwidth is wasted as reads move further apart", kArraySizeHelp,
          "stride --size 1GiB"};
}

KernelHelp add_own_flags(CLI::App& /*command*/, load::GemmOptions& /*options*/, LoadRequest& /*request*/) {
  return {"Measure the product of two dense square matrices",
          "Rows in each matrix, such as 2000 [1536 for one thread, and more for more]", "gemm --size 4000 --threads 8"};
}

KernelHelp add_own_flags(CLI::App& /*command*/, load::FftOptions& /*options*/, LoadRequest& /*request*/) {
  return {"Measure a large fast Fourier transform of complex numbers",
          "Points to transform, with no prime factor above 5 [several times what the caches hold]", "fft --size 2^24"};
}

KernelHelp add_own_flags(CLI::App& command, load::DiskOptions& options, LoadRequest& /*request*/) {
  command
      .add_option("path", options.paths,
                  "Drives by name, such as nvme0, or 'storage' for all; block devices or files, which are only read; "
                  "or a folder for a scratch file [.]")
      ->type_name("PATH");
  const auto parse_block_bytes = [](const std::string& text) -> std::optional<std::size_t> {
    const auto bytes = load::kBytesForm.parse(text);
    if (!bytes) return std::nullopt;
    return static_cast<std::size_t>(std::min(*bytes, 0x1p40));  // The cast must not overflow. run_disk has the limit.
  };
  add_parsed_flag(command, "--block-size", options.block_bytes, parse_block_bytes, load::kBytesForm.description,
                  "Bytes in each read, a multiple of 512 such as 1MiB [128KiB]")
      ->type_name("SIZE");
  command.add_option("--depth", options.depth, "Reads that each thread keeps in flight, up to 4096 [32]")
      ->transform(in_decimal)
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N");
  command.add_flag("--random", options.random, "Read blocks in random order");
  return {"Read one or several disks with direct I/O",
          "Bytes at the start of the file or device to read from [all of it, or a scratch file of 1GiB]",
          "disk nvme0 nvme1 --block-size 1MiB"};
}

KernelHelp add_own_flags(CLI::App& command, load::GpuOptions& options, LoadRequest& /*request*/) {
  add_opencl_device_flag(command, options);
  add_load_choice_flag<load::Transfers>(
      command, "--only", options.only,
      {{"upload", load::Transfers::kUpload},
       {"download", load::Transfers::kDownload},
       {"both", load::Transfers::kBoth}},
      "Hold only the largest transfers from pinned memory; both takes half the time for each");
  return {"Measure a GPU's transfers, memory and arithmetic, through OpenCL", "Bytes in the largest transfer [256MiB]",
          "gpu --device 0000:19:00.0"};
}

KernelHelp add_own_flags(CLI::App& command, load::RdmaOptions& options, LoadRequest& /*request*/) {
  command.add_option("--device", options.device, "The card's name, such as mlx5_0 [the first with an active port]")
      ->type_name("NAME");
  add_load_choice_flag<load::RdmaOperation>(
      command, "--only", options.only, {{"write", load::RdmaOperation::kWrite}, {"read", load::RdmaOperation::kRead}},
      "Run only this operation [both]");
  return {"Loop an RDMA card back to itself, with writes and reads", "Bytes in each message [64KiB]",
          "rdma --device mlx5_0 --only write"};
}

KernelHelp add_own_flags(CLI::App& command, load::RooflineOptions& options, LoadRequest& request) {
  command.add_option("--svg", request.svg_file, "Also draw the roofline plot in this file")->type_name("FILE");
  auto* memory_rate = add_amount_flag(command, "--memory-rate", options.memory_bytes_per_second, load::kByteRateForm,
                                      "Use this memory ceiling, such as 200GB/s, instead of the measured one");
  auto* compute_rate = add_amount_flag(command, "--compute-rate", options.compute_flops_per_second, load::kFlopRateForm,
                                       "Use this compute ceiling, such as 4TFLOP/s, instead of the measured one");
  add_amount_flag(command, "--job-bytes", options.job_bytes, load::kBytesForm,
                  "Bytes that your job reads from and writes to memory, such as 40MB");
  add_amount_flag(command, "--job-flops", options.job_flops, load::kCountForm,
                  "Floating-point operations in your job, such as 5e6");
  add_amount_flag(command, "--job-transfer", options.job_transfer_bytes, load::kBytesForm,
                  "Bytes that your job moves across a PCIe link, such as 20MB");
  add_amount_flag(command, "--link-rate", options.link_bytes_per_second, load::kByteRateForm,
                  "The bandwidth of that PCIe link, such as 25GB/s [measured with --gpu]");
  auto* gpu = command.add_flag("--gpu", options.on_gpu, "Measure a GPU's ceilings and its link, as 'load gpu' does");
  gpu->excludes(memory_rate, compute_rate);
  add_opencl_device_flag(command, options.gpu)->needs(gpu);
  return {"Find the memory and compute ceilings, and say which one limits a job", kArraySizeHelp,
          "roofline --job-bytes 40MB --job-flops 5e6 --svg roofline.svg"};
}

void add_kernel_size_flag(CLI::App& command, const load::Kernel& kernel, std::optional<double>& size,
                          const char* help) {
  auto* flag = add_amount_flag(command, "--size", size, *kernel.size, help);
  if (kernel.sizes_instead_of == nullptr) return;
  flag->check([&kernel](const std::string& text) {
    const auto value = kernel.size->parse(text);
    const auto accepted = value ? kernel.sizes_instead_of(*value) : std::nullopt;
    return accepted ? fmt::format("expected {}, found '{}'", *accepted, printable(text)) : std::string();
  });
}

void add_common_load_flags(CLI::App& command, const load::Kernel& kernel, const KernelHelp& help,
                           LoadRequest& request) {
  load::CommonOptions& common = request.common;
  if (kernel.size != nullptr) add_kernel_size_flag(command, kernel, common.size, help.size);
  const std::string default_threads =
      kernel.default_threads ? std::to_string(*kernel.default_threads) : "one on every allowed CPU";
  if (kernel.runs_on_cpus || kernel.default_threads) {
    const char* threads_help =
        kernel.runs_on_cpus ? "The number of threads to run" : "The number of threads for each disk";
    command.add_option("--threads", common.threads, fmt::format("{} [{}]", threads_help, default_threads))
        ->transform(in_decimal)
        ->check(CLI::Range(1, load::kMostThreads).description(""))
        ->type_name("N");
  }
  add_duration_flag(command, "--duration", common.duration,
                    fmt::format("How long the whole run takes [{}]", format_duration(common.duration)));
  if (kernel.rate != nullptr) {
    add_amount_flag(command, "--rate", common.rate, *kernel.rate,
                    fmt::format("Pause as needed to hold {} [full speed]", kernel.rate->description));
  }
  if (kernel.runs_on_cpus) {
    command
        .add_option("--instruction-set", common.instruction_set,
                    "The CPU instructions to use: avx512, avx2, sse4 or scalar [the best available]")
        ->type_name("NAME");
  }
  command.add_flag("--background", request.background, "Run at idle priority, and end when the parent process ends");
  command.add_flag("--json", request.json, "Print the results as JSON");
}

void add_kernel_command(CLI::App& parent, const load::Kernel& kernel, int& status) {
  const auto request = std::make_shared<LoadRequest>(LoadRequest{.kernel = kernel.defaults});
  CLI::App& command = *parent.add_subcommand(std::string(kernel.name));
  const KernelHelp help =
      std::visit([&](auto& options) { return add_own_flags(command, options, *request); }, request->kernel);
  add_common_load_flags(command, kernel, help, *request);
  command.description(help.summary);
  command.footer(fmt::format("Example:\n    pciemon load {}", help.example));
  command.callback([request, &status] {
    run_load(*request);
    status = 0;
  });
}

}  // namespace

void add_load(CLI::App& app, int& status) {
  auto* command =
      app.add_subcommand("load", "Put a load on memory, cores, a disk, a GPU or an RDMA card, and measure their speed");
  command->require_subcommand(1);
  command->footer(
      "Examples:\n"
      "    pciemon load stream\n"
      "    pciemon load disk /dev/nvme0n1 --rate 2GB/s --duration 1m");
  for (const load::Kernel& kernel : load::kernels()) add_kernel_command(*command, kernel, status);
}

}  // namespace pciemon::commands

#include "config/load_settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/yaml_value.h"
#include "host/units.h"

namespace pciemon::config {
namespace {

// The daemon loads only the CPUs, and only with a kernel that can hold a rate.
std::vector<std::string> schedulable_kernel_names() {
  std::vector<std::string> names;
  for (const load::Kernel& kernel : load::kernels()) {
    if (kernel.runs_on_cpus && kernel.rate != nullptr) names.emplace_back(kernel.name);
  }
  return names;
}

// An empty string asks for the default, which is what a template writes for a variable that is not set.
template <typename Amount>
std::optional<Amount> read_load_amount(const YamlValue& value, const load::Form<Amount>& form) {
  if (value.text(form.description).empty()) return std::nullopt;
  return value.parsed(form.description, form.parse);
}

std::optional<double> read_kernel_size(const YamlValue& value, const load::Kernel& kernel) {
  const auto size = read_load_amount(value, *kernel.size);
  if (size && kernel.sizes_instead_of != nullptr) {
    if (const auto accepted = kernel.sizes_instead_of(*size)) value.expected(*accepted);
  }
  return size;
}

load::CommonOptions read_kernel_options(const YamlValue& entry, const load::Kernel& kernel) {
  constexpr Duration kShortestRun = std::chrono::milliseconds(10);
  constexpr Duration kLongestRun = std::chrono::hours(24);
  load::CommonOptions options;
  std::map<std::string, YamlValue::Reader> readers;
  readers["threads"] = [&](const YamlValue& value) { options.threads = value.integer(1, load::kMostThreads); };
  readers["duration"] = [&](const YamlValue& value) { options.duration = value.duration(kShortestRun, kLongestRun); };
  if (kernel.rate != nullptr)
    readers["rate"] = [&](const YamlValue& value) { options.rate = read_load_amount(value, *kernel.rate); };
  if (kernel.size != nullptr)
    readers["size"] = [&](const YamlValue& value) { options.size = read_kernel_size(value, kernel); };
  entry.read_keys(readers);
  return options;
}

std::vector<ScheduledKernel> read_scheduled_kernels(const YamlValue& mapping) {
  std::vector<ScheduledKernel> kernels;
  for (const auto& [key, entry] : mapping.entries()) {
    const std::string name = key.one_of(schedulable_kernel_names());
    if (std::ranges::count(kernels, name, &ScheduledKernel::name) > 0) key.refuse("a kernel is given twice");
    const load::Kernel& kernel = *std::ranges::find(load::kernels(), name, &load::Kernel::name);
    kernels.push_back({name, read_kernel_options(entry, kernel)});
  }
  return kernels;
}

}  // namespace

LoadSettings read_load_settings(const YamlValue& section) {
  constexpr Duration kShortestPeriod = std::chrono::seconds(1);
  constexpr Duration kLongestPeriod = std::chrono::hours(24 * 365);
  LoadSettings settings;
  section.read_keys({
      {"every", [&](const YamlValue& value) { settings.every = value.duration(kShortestPeriod, kLongestPeriod); }},
      {"kernels", [&](const YamlValue& value) { settings.kernels = read_scheduled_kernels(value); }},
  });
  return settings;
}

std::vector<std::string> child_arguments(const ScheduledKernel& kernel) {
  const load::CommonOptions& options = kernel.options;
  std::vector<std::string> arguments{"pciemon", "load", kernel.name, "--json", "--background"};
  arguments.push_back("--duration=" + format_duration(options.duration));
  if (options.threads) arguments.push_back(fmt::format("--threads={}", *options.threads));
  if (options.size) arguments.push_back("--size=" + load::format_size(*options.size));
  if (options.rate) arguments.push_back("--rate=" + load::format_held_rate(*options.rate));
  // Each row becomes a series, and only the peak is worth one.
  if (kernel.name == "flops") arguments.emplace_back("--peak");
  return arguments;
}

}  // namespace pciemon::config

#include <CLI/CLI.hpp>

#include "commands/commands.h"
#include "devices/gpu_counts.h"
#include "host/error.h"
#include "host/text.h"

namespace pciemon::commands {

void add_nvml_reader(CLI::App& app) {
  const auto words = std::make_shared<Words>();
  auto* command = app.add_subcommand(devices::kNvmlCommand)->group("");
  command->add_option("gpus", *words);
  command->callback([words] {
    devices::GpuRates gpus;
    for (const std::string& word : *words) {
      const auto halves = split(word, '=');
      const auto address = pci::parse_address(halves.front());
      const auto rate = parse_integer<std::uint64_t>(halves.back());
      if (!address || !(rate > 0)) throw Error("pciemon starts this command itself, with ADDRESS=RATE for each GPU");
      gpus[*address] = static_cast<double>(*rate);
    }
    devices::serve_gpu_counts(gpus);
  });
}

}  // namespace pciemon::commands

#include "fabric/events.h"

#include <algorithm>

namespace pciemon::fabric {
namespace {

// The "upstream read and write beats" of each I/O master, in perf's amdzen4/data-fabric.json and its Zen 5 twin.
constexpr unsigned kEventOfFirstComplex = 0x81f;
constexpr unsigned kEventsBetweenComplexes = 0x40;
constexpr unsigned kReads = 0x3fe;
constexpr unsigned kWrites = 0x3ff;
constexpr double kBytesPerBeat = 64;

double bytes_at(const perf::GroupCounts& reading, std::size_t memory, Flow flow) {
  return kBytesPerBeat * static_cast<double>(reading.counts.at(2 * memory + (flow == kDmaWrite ? 1 : 0)));
}

}  // namespace

DmaEvents DmaEvents::for_all_dma(const Generation& generation) {
  if (generation.counts_both) return {{Memory::kBoth}};
  return {{Memory::kLocal, Memory::kRemote}};
}

std::vector<perf::Event> DmaEvents::encode(const perf::Pmu& pmu, int complex) const {
  const unsigned event = kEventOfFirstComplex + kEventsBetweenComplexes * static_cast<unsigned>(complex);
  std::vector<perf::Event> events;
  for (const Memory memory : memories) {
    for (const unsigned access : {kReads, kWrites})
      events.push_back(perf::encode(pmu, {{"event", event}, {"umask", static_cast<unsigned>(memory) | access}}));
  }
  return events;
}

Progress DmaEvents::bytes_of(const perf::GroupCounts& reading, Flow flow) const {
  Progress bytes{0, reading.running};
  for (std::size_t memory = 0; memory < memories.size(); ++memory) bytes.amount += bytes_at(reading, memory, flow);
  return bytes;
}

std::optional<Progress> DmaEvents::remote_bytes_of(const perf::GroupCounts& reading) const {
  const auto remote = static_cast<std::size_t>(std::ranges::find(memories, Memory::kRemote) - memories.begin());
  if (remote == memories.size()) return std::nullopt;
  return Progress{bytes_at(reading, remote, kDmaRead) + bytes_at(reading, remote, kDmaWrite), reading.running};
}

}  // namespace pciemon::fabric

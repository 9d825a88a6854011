#include "load/roofline/model.h"

#include <algorithm>

namespace pciemon::load {

SettledCeiling settle_ceiling(std::vector<Row>& rows, std::size_t own_row, double Row::*rate,
                              const std::function<Row()>& measure) {
  constexpr int kMostRepeats = 2;
  const Row fastest = std::ranges::max(rows, {}, rate);
  Row& ceiling = rows.at(own_row);
  const auto is_exceeded = [&] { return fastest.*rate > kMostOfACeiling * ceiling.*rate; };
  for (int repeats = 0; repeats < kMostRepeats && is_exceeded(); ++repeats) {
    if (Row again = measure(); again.*rate > ceiling.*rate) ceiling = std::move(again);
  }
  return is_exceeded() ? SettledCeiling{fastest.*rate, fastest.name} : SettledCeiling{ceiling.*rate, ""};
}

std::string_view JobTimes::limit() const {
  if (transfer_seconds > std::max(memory_seconds, compute_seconds)) return "transfer";
  return compute_seconds > memory_seconds ? "compute" : "memory";
}

JobTimes time_job(const Job& job, const Ceilings& ceilings) {
  return {job.work.bytes / ceilings.bytes_per_second, job.work.flops / ceilings.flops_per_second,
          job.transfer_bytes > 0 ? job.transfer_bytes / job.link_bytes_per_second : 0};
}

std::optional<double> break_even_bytes(const Ceilings& host, const Offload& device, double flops_per_byte) {
  const auto seconds_per_byte = [&](const Ceilings& roof) {
    return std::max(1 / roof.bytes_per_second, flops_per_byte / roof.flops_per_second);
  };
  const double saved = seconds_per_byte(host) - seconds_per_byte(device.ceilings) - 2 / device.link_bytes_per_second;
  // The saving must cover the latency of an upload, a launch and a download.
  return saved > 0 ? std::optional(3 * device.latency_seconds / saved) : std::nullopt;
}

}  // namespace pciemon::load

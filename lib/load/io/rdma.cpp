#include "load/io/rdma.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "host/error.h"
#include "load/io/verbs.h"

namespace pciemon::load {

Report run_rdma(const Run& run, const RdmaOptions& options) {
  constexpr double kDefaultMessageBytes = 65536;  // as ib_write_bw's
  constexpr double kLargestMessage = 0x1p30;
  const double message_bytes = std::floor(run.size.value_or(kDefaultMessageBytes));
  if (message_bytes < 1 || message_bytes > kLargestMessage) throw Error("--size: expected a message of up to 1GiB");
  const Work batch{message_bytes * RdmaLoop::kMessagesInABatch, 0};
  run.require_memory(2 * batch.bytes);
  RdmaLoop loop(options.device, static_cast<std::size_t>(message_bytes));
  std::ranges::generate(loop.source(), [random = std::minstd_rand(std::random_device()())]() mutable {
    return static_cast<std::uint8_t>(random());
  });

  Report report{.device = loop.name()};
  for (const RdmaOperation operation : {RdmaOperation::kWrite, RdmaOperation::kRead}) {
    if (options.only && options.only != operation) continue;
    const std::string name = operation == RdmaOperation::kWrite ? "write" : "read";
    std::ranges::fill(loop.target(), 0);
    const Timing timing = repeat(run, name, options.only ? run.duration : run.duration / 2, batch, [&] {
      const TimePoint start = SteadyClock().now();
      loop.move_a_batch(operation);
      return SteadyClock().now() - start;
    });
    verify(std::ranges::equal(loop.source(), loop.target()), name);
    Row& row = report.rows.emplace_back(make_row(name, timing, batch, 1));
    row.details["bytes"] = static_cast<double>(timing.passes) * batch.bytes;
    if (timing.interrupted) break;
  }
  return report;
}

}  // namespace pciemon::load

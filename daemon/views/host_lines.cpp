#include "views/host_lines.h"

#include <fmt/format.h>

#include "host/text.h"
#include "views/columns.h"

namespace pciemon::views {
namespace {

void describe(const run::SocketFigures& socket, std::vector<std::string>& lines) {
  std::vector<std::string> parts;
  if (socket.dram_read || socket.dram_write) {
    parts.push_back(fmt::format("DRAM read {} and written {} MB/s{}", megabytes(socket.dram_read),
                                megabytes(socket.dram_write),
                                socket.dram_share ? ", " + percent(socket.dram_share) + " of its ceiling" : ""));
  }
  if (socket.upi_sent) parts.push_back(fmt::format("{} MB/s sent to other sockets (UPI)", megabytes(socket.upi_sent)));
  if (!parts.empty()) lines.push_back(socket.place + ": " + join(parts, "; "));
  parts.clear();
  if (socket.read_miss_share) parts.push_back(percent(socket.read_miss_share) + " of device reads missed the cache");
  if (socket.write_miss_share) parts.push_back(percent(socket.write_miss_share) + " of device writes missed it");
  if (socket.remote_share) parts.push_back(percent(socket.remote_share) + " went to remote memory");
  if (!parts.empty()) lines.push_back(socket.place + ": " + join(parts, "; "));
}

void describe(const run::StackFigures& stack, std::vector<std::string>& lines) {
  const auto per_page = [](std::optional<double> count) { return count ? fmt::format("{:.2f}", *count) : "-"; };
  const auto nanoseconds = [](std::optional<double> time) {
    return time ? fmt::format("{:.0f} ns", *time * 1e9) : "-";
  };
  if (stack.read_latency || stack.write_latency) {
    lines.push_back(fmt::format("{}: mean inbound latency of reads {}, and of writes {}", stack.place,
                                nanoseconds(stack.read_latency), nanoseconds(stack.write_latency)));
  }
  if (stack.remote_share)
    lines.push_back(fmt::format("{}: {} of its DMA went to remote memory", stack.place, percent(stack.remote_share)));
  if (!stack.misses_per_page && !stack.walk_reads_per_page) return;
  lines.push_back(fmt::format("{}: {} IOMMU misses and {} page-walk reads for each 4 KiB of DMA", stack.place,
                              per_page(stack.misses_per_page), per_page(stack.walk_reads_per_page)));
}

}  // namespace

std::vector<std::string> host_lines(const run::HostFigures& host) {
  std::vector<std::string> lines;
  for (const run::SocketFigures& socket : host.sockets) describe(socket, lines);
  for (const run::StackFigures& stack : host.stacks) describe(stack, lines);
  return lines;
}

}  // namespace pciemon::views

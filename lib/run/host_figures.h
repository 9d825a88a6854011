#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/flow.h"
#include "model/host_figure.h"

/// What the counts on the host's side of the path amount to.
namespace pciemon::run {

/// Bytes or events a second, by a socket such as "socket0" or a stack such as "socket0/stack3", and a figure of it.
using HostRates = std::map<std::pair<std::string, HostFigure>, double>;

std::string socket_place(int socket);

struct SocketFigures {
  std::string place;
  std::optional<double> dram_read;
  std::optional<double> dram_write;
  std::optional<double> dram_share;  ///< Both together, of the ceiling.
  std::optional<double> upi_sent;
  std::optional<double> read_miss_share;  ///< Of the devices' requests, as are the next two.
  std::optional<double> write_miss_share;
  std::optional<double> remote_share;
};

struct StackFigures {
  std::string place;
  std::optional<double> misses_per_page;  ///< For each 4 KiB of DMA.
  std::optional<double> walk_reads_per_page;
  /// The mean time in which the host served a device's read or write, in seconds.
  std::optional<double> read_latency;
  std::optional<double> write_latency;
  std::optional<double> remote_share;  ///< Of its DMA.
};

struct HostFigures {
  std::vector<SocketFigures> sockets;
  std::vector<StackFigures> stacks;
};

SocketFigures figures_of_socket(const HostRates& rates, const std::string& place);

/// `dma` is the bytes a second of all the stack's ports.
StackFigures figures_of_stack(const HostRates& rates, const std::string& place, const PerDirection<double>& dma);

/// The highest share of its ceiling that any socket sends to the others.
std::optional<double> load_between_sockets(const HostRates& rates);
/// Every socket, and each stack that has had DMA.
HostFigures figures_of_host(const HostRates& rates, const std::map<std::string, PerDirection<double>>& dma_by_stack);

}  // namespace pciemon::run

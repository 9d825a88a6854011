#pragma once

#include "analysis/path.h"

/// All that is judged of one moment, ranked and worded once. `health`, `top`, `stat` and the status page print it, and
/// judge nothing themselves. /api/status is its JSON.
namespace pciemon::analysis {

struct DirectionStatus {
  std::optional<double> bytes_per_second;
  std::optional<double> utilization;
  bool saturated = false;
  std::optional<double> peer_bytes_per_second{};  ///< The part of its rate that goes to or from another device.
};

/// A port, or a device by its own count.
struct StatusRow {
  enum Rank {
    kAlwaysShown,
    kBusy,     ///< It makes way where there is no room.
    kIdle,     ///< It is shown on request, like those that follow.
    kRepeats,  ///< It is the only device of a port that has a figure.
  };

  std::string address;
  std::string name;
  std::string link{};
  bool is_faulty = false;

  Rank rank = kAlwaysShown;
  std::string holders{};
  std::string mark{};                ///< What a reader must know of its figure, in a word or two.
  std::vector<std::string> notes{};  ///< The same and more, in full.
  PerDirection<DirectionStatus> directions{};
};

struct PortStatus : StatusRow {
  PortNames names;
  std::vector<std::string> faults;  ///< Each names its device.
  std::optional<double> capacity;
  FigureSource source = FigureSource::kNone;
  std::optional<Trust> trust;
  std::string why_no_figure;
  std::string included_in;
  std::optional<double> coverage;  ///< The share of the time in which DMA reads were counted and not estimated.
  bool has_switch = false;
  std::string cards;  ///< Their names, which the port's own may hide.
  std::vector<StatusRow> device_rows;
};

struct Status {
  std::string processor{};
  std::string host{};
  bool simulated = false;
  std::string trouble{};  ///< Why some or all ports are not counted.
  bool counts_nothing_on_purpose = false;
  std::string why_devices_are_forgotten{};

  std::vector<Fault> faults{};
  std::vector<std::string> wrong{};  ///< The faults and the doubts, as sentences.
  std::string all_clear{};           ///< In their place, if there are none.
  std::string busiest{};
  std::string idle{};
  std::vector<PortStatus> ports{};  ///< Faulty and doubted ones first.
};

/// A port, and the rates that it has now or had in a run.
struct PortRates {
  Path path;
  DirectionValues figure{};
  DirectionValues peer{};
  std::optional<double> coverage{};
  std::map<std::string, DirectionValues> cards{};    ///< By the address of their link.
  std::map<std::string, DirectionValues> devices{};  ///< By their address.
};

Status describe(const std::vector<PortRates>& ports, const std::vector<Fault>& missing_devices,
                const std::string& why_devices_are_forgotten);
Status describe(const Snapshot& snapshot, bool simulated);

/// "own", "unconfirmed" and the like. Empty for confirmed counts of the CPU.
std::string mark_of(FigureSource source, std::optional<Trust> trust);

}  // namespace pciemon::analysis

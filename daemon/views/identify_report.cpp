#include "views/identify_report.h"

#include <fmt/format.h>

#include <cmath>

#include "host/json.h"
#include "views/columns.h"

namespace pciemon::views {
namespace {

using mapping::Mover;

std::string correction(const Port& port, const Mover& mover) {
  const std::string now = port.stack && port.part
                              ? fmt::format("is mapped to {}/part{}", to_string(*port.stack), *port.part)
                              : "has no known place";
  return fmt::format("# Port {} {}. This corrects it:\nports:\n  \"{}\": {}\n", port.id, now, port.id,
                     as_setting(mover.stack, mover.part));
}

}  // namespace

std::string movers_json(const std::vector<Mover>& movers, bool simulated) {
  Json found = Json::array();
  for (const Mover& mover : movers) {
    found.push_back({{"socket", mover.stack.die.socket},
                     {"die", mover.stack.die.index},
                     {"stack", mover.stack.unit},
                     {"part", mover.part},
                     {"to_device_bytes", std::llround(mover.bytes[kToDevice])},
                     {"from_device_bytes", std::llround(mover.bytes[kFromDevice])},
                     {"simulated", simulated}});
  }
  return dump({{"found", found}});
}

std::string movers_text(const std::vector<Mover>& movers) {
  if (movers.empty())
    return "# Cannot tell: no part moved clearly above its baseline. Use a heavier or longer workload, or a quieter "
           "host.\n";
  std::string text;
  for (const Mover& mover : movers) {
    text += fmt::format("# {}/part{} moved {} MB to the device and {} MB from it, above its baseline.\n",
                        to_string(mover.stack), mover.part, megabytes(mover.bytes[kToDevice]),
                        megabytes(mover.bytes[kFromDevice]));
  }
  return text;
}

std::string verdict_text(const Port& port, const mapping::Trial& trial, const mapping::Verdict& verdict) {
  if (trial.movers.empty()) return {};
  std::string text;
  if (trial.moved_bytes) {
    text = fmt::format("# That is {:.1f} % of the {} MB that the load moved.\n",
                       100 * trial.movers.front().all_bytes() / *trial.moved_bytes, megabytes(trial.moved_bytes));
  }
  if (!verdict.is_conclusive()) return text + fmt::format("# Cannot tell: {}.\n", verdict.doubt);
  if (verdict.kind == mapping::Verdict::Kind::kMappingIsRight)
    return text + fmt::format("# The mapping of port {} is right.\n", port.id);
  if (verdict.present_owner != nullptr) {
    text += fmt::format("# That part is mapped to port {}. Unless it has just been busy itself, identify it next.\n",
                        verdict.present_owner->id);
  }
  return text + correction(port, trial.movers.front());
}

}  // namespace pciemon::views

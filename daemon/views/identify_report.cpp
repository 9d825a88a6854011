#include "views/identify_report.h"

#include <fmt/format.h>

#include <cmath>

#include "host/json.h"
#include "views/columns.h"

namespace pciemon::views {

std::string risen_parts_json(const std::vector<verify::RisenPart>& risen, bool simulated) {
  Json found = Json::array();
  for (const verify::RisenPart& each : risen) {
    found.push_back({{"socket", each.stack.die.socket},
                     {"die", each.stack.die.index},
                     {"stack", each.stack.unit},
                     {"part", each.part},
                     {"to_device_bytes", std::llround(each.bytes[kToDevice])},
                     {"from_device_bytes", std::llround(each.bytes[kFromDevice])},
                     {"simulated", simulated}});
  }
  return dump({{"found", found}});
}

std::string risen_parts_text(const std::vector<verify::RisenPart>& risen) {
  if (risen.empty())
    return "# Cannot tell: no part moved clearly above its baseline. Use a heavier or longer workload, or a quieter "
           "host.\n";
  std::string text;
  for (const verify::RisenPart& each : risen) {
    text += fmt::format("# {}/part{} moved {} MB to the device and {} MB from it, above its baseline.\n",
                        to_string(each.stack), each.part, megabytes(each.bytes[kToDevice]),
                        megabytes(each.bytes[kFromDevice]));
  }
  return text;
}

std::string verdict_text(const Machine& machine, const Port& port, const verify::RisenPart& found) {
  const auto is_there = [&](const Port& each) {
    return each.is_populated_root_port() && each.stack == found.stack && each.part == found.part;
  };
  if (is_there(port)) return fmt::format("# The mapping of port {} is right.\n", port.id);
  std::string text;
  if (const auto owner = std::ranges::find_if(machine.ports, is_there); owner != machine.ports.end())
    text = fmt::format("# That part is mapped to port {}. Unless it has just been busy itself, identify it next.\n",
                       owner->id);
  const std::string now =
      port.stack && port.part ? "is mapped to " + to_string(*port.stack, port.part) : "has no known place";
  return text + fmt::format("# Port {} {}. This corrects it:\nports:\n  \"{}\": {}\n", port.id, now, port.id,
                            as_setting(found.stack, found.part));
}

}  // namespace pciemon::views

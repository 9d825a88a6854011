#pragma once

#include "verify/identification.h"

/// The output of `identify`. Its text is YAML comments and settings, so it can be saved as a configuration file.
namespace pciemon::views {

std::string risen_parts_text(const std::vector<verify::RisenPart>& risen);
std::string risen_parts_json(const std::vector<verify::RisenPart>& risen, bool simulated);

/// Says that the mapping of `port` is right, or gives the configuration that corrects it.
std::string verdict_text(const Machine& machine, const Port& port, const verify::RisenPart& found);

}  // namespace pciemon::views

#pragma once

#include "mapping/identification.h"

/// The output of `identify`. Its text is YAML comments and settings, so it can be saved as a configuration file.
namespace pciemon::views {

std::string movers_text(const std::vector<mapping::Mover>& movers);
std::string movers_json(const std::vector<mapping::Mover>& movers, bool simulated);

/// Says that the mapping of `port` is right, gives the configuration that corrects it, or says why that is not known.
std::string verdict_text(const Port& port, const mapping::Trial& trial, const mapping::Verdict& verdict);

}  // namespace pciemon::views

#pragma once

#include "analysis/identification.h"

/// The output of `identify`. Its text is YAML comments and settings, so it can be saved as a configuration file.
namespace pciemon::views {

std::string movers_text(const std::vector<analysis::Mover>& movers);
std::string movers_json(const std::vector<analysis::Mover>& movers, bool simulated);

/// Says that the mapping of `port` is right, gives the configuration that corrects it, or says why that is not known.
std::string verdict_text(const Port& port, const analysis::Trial& trial, const analysis::Verdict& verdict);

}  // namespace pciemon::views

#pragma once

#include <string_view>

/// The parsers that this project wrote, each with what must hold whatever it is given. libFuzzer and the seeded
/// property tests drive the same functions. A broken promise throws std::logic_error.
namespace pciemon::fuzz {

/// Addresses, numbers, units, header values, link speeds, AER counts, PMU formats and pci.ids.
void parse_text(std::string_view input);

void parse_configuration(std::string_view input);

/// A capture from a bug report, through to its topology.
void read_capture(std::string_view input);

/// Overwrites some sysfs files of one drive of the demo server, then surveys, counts and renders it.
void garble_sysfs(std::string_view input);

}  // namespace pciemon::fuzz

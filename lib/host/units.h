#pragma once

#include <optional>
#include <string>

#include "host/clock.h"

/// Quantities as people write them, in the configuration and on the command line.
namespace pciemon {

/// A number and one of us, ms, s, m, h or d. A bare number is refused as ambiguous, and so is the unit M, which
/// systemd reads as a month.
std::optional<Duration> parse_duration(std::string_view text);

/// A number and B, kB, MB, GB or TB (powers of 1000), or KiB, MiB, GiB or TiB. A lower-case b could mean bits, and so
/// is absent.
std::optional<double> parse_bytes(std::string_view text);

/// The same, followed by "/s".
std::optional<double> parse_byte_rate(std::string_view text);

/// A number and FLOP/s, MFLOP/s, GFLOP/s or TFLOP/s.
std::optional<double> parse_flop_rate(std::string_view text);

/// A whole number, such as 2000, 5e6 or 2^24.
std::optional<double> parse_count(std::string_view text);

/// A time above zero. On the command line, a bare number is seconds.
std::optional<Duration> parse_flag_duration(std::string_view text);

std::string format_duration(Duration time);

}  // namespace pciemon

#pragma once

#include <optional>
#include <string>

#include "load/run.h"

/// The sizes and rates that kernels take, as people write them. Flags and the configuration accept the same texts.
namespace pciemon::load {

/// One way to write a quantity. No form accepts zero.
template <typename Value>
struct Form {
  const char* type_name;    ///< Stands for the value in a command's help.
  const char* description;  ///< Follows "expected" in a message.
  std::optional<Value> (*parse)(std::string_view text);
};

extern const Form<double> kBytesForm;
extern const Form<double> kCountForm;
extern const Form<double> kByteRateForm;
extern const Form<double> kFlopRateForm;

/// Rates for a kernel to hold.
extern const Form<Work> kHeldByteRateForm;
extern const Form<Work> kHeldFlopRateForm;
extern const Form<Work> kHeldRateForm;  ///< Either of the two.

/// Text that the forms read back as the same value.
std::string format_size(double size);
std::string format_held_rate(Work rate);

}  // namespace pciemon::load

#include "capture.h"

#include "commands/describe.h"
#include "logging.h"
#include "report_file.h"

namespace pciemon::commands {

int capture(const DescribeOptions& options) {
  configure_logging("warn", "text");  // such as that the registers could not be read without root
  const std::string text = take_capture(options.source.environment());
  ReportFile(options.output_file).write(text);
  return 0;
}

}  // namespace pciemon::commands

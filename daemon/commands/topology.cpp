#include "commands/describe.h"
#include "logging.h"
#include "report_file.h"
#include "topology/surveyor.h"
#include "views/topology_report.h"

namespace pciemon::commands {

int show_topology(const DescribeOptions& options) {
  configure_logging("off", "text");  // the report has the notes
  const Environment environment = options.source.environment();
  const auto machine = environment.surveyor().survey(options.source.load_config().topology);
  ReportFile("").write((options.json ? views::topology_json : views::topology_text)(*machine, environment.simulated));
  return 0;
}

}  // namespace pciemon::commands

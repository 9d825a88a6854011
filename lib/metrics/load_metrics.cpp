#include "metrics/metric.h"

namespace pciemon::metrics {
namespace {

Metric per_kernel(std::string name, Type type, std::string help, std::optional<double> (*value_of)(const LoadRun&)) {
  return {std::move(name), type, {"kernel"}, std::move(help), [value_of](const Subject& subject, Series& series) {
            for (const LoadRun& run : subject.load) series.add({run.kernel}, value_of(run));
          }};
}

Metric per_result(std::string name, std::string help, double LoadRun::Result::*rate) {
  return {std::move(name),
          Type::kGauge,
          {"kernel", "name"},
          std::move(help),
          [rate](const Subject& subject, Series& series) {
            for (const LoadRun& run : subject.load) {
              for (const auto& result : run.results) {
                if (result.*rate > 0) series.add({run.kernel, result.name}, result.*rate);
              }
            }
          }};
}

}  // namespace

void declare_load_metrics(Catalog& catalog) {
  using Value = std::optional<double>;
  catalog.push_back(per_kernel("pciemon_load_running", Type::kGauge, "1 while this kernel of the configured load runs.",
                               [](const LoadRun& run) { return Value(run.running ? 1 : 0); }));
  catalog.push_back(per_result("pciemon_load_bytes_per_second",
                               "Memory bandwidth in the kernel's last run, at idle priority.",
                               &LoadRun::Result::bytes_per_second));
  catalog.push_back(per_result("pciemon_load_flops_per_second",
                               "Arithmetic in the kernel's last run, at idle priority.",
                               &LoadRun::Result::flops_per_second));
  catalog.push_back(per_kernel("pciemon_load_last_success_timestamp_seconds", Type::kGauge,
                               "When those results were measured, in Unix time.",
                               [](const LoadRun& run) { return run.finished_at; }));
  catalog.push_back(per_kernel("pciemon_load_failures_total", Type::kCounter,
                               "Runs that gave no result. The log has the cause.",
                               [](const LoadRun& run) { return Value(run.failures); }));
}

}  // namespace pciemon::metrics

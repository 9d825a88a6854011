#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "load/report.h"

namespace pciemon::load {
namespace {

constexpr double kLeft = 70;
constexpr double kRight = 700;
constexpr double kTop = 40;
constexpr double kBottom = 400;

// An axis that spreads whole powers of ten between two pixel positions.
struct LogAxis {
  LogAxis(double least, double most, double from, double to)
      : first(static_cast<int>(std::floor(std::log10(least)))),
        last(static_cast<int>(std::ceil(std::log10(most)))),
        start(from),
        end(to) {}
  [[nodiscard]] double at(double value) const {
    return start + (end - start) * (std::log10(value) - first) / (last - first);
  }

  int first;
  int last;
  double start;
  double end;
};

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, text);
}

std::string draw_grid(const LogAxis& x, const LogAxis& y) {
  std::string svg;
  for (int decade = x.first; decade <= x.last; ++decade) {
    const double value = std::pow(10, decade);
    svg += fmt::format("<path d='M{:.1f} {}V{}' stroke='#ddd'/>", x.at(value), kTop, kBottom);
    svg += label(x.at(value), kBottom + 18, "middle", fmt::format("{:g}", value));
  }
  for (int decade = y.first; decade <= y.last; ++decade) {
    const double value = std::pow(10, decade);
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>", kLeft, y.at(value), kRight);
    svg += label(kLeft - 8, y.at(value) + 4, "end", fmt::format("{:g}", value / 1e9));
  }
  return svg + label((kLeft + kRight) / 2, kBottom + 40, "middle", "FLOPs for each byte") +
         label(kLeft - 8, kTop - 16, "end", "GFLOP/s");
}

}  // namespace

std::string report_as_svg(const Report& report) {
  const Ceilings& roof = report.ceilings.value();
  std::vector<const Row*> placed;
  double least = roof.ridge() / 20;
  double most = roof.ridge() * 20;
  for (const Row& row : report.rows) {
    if (row.bytes_per_second <= 0 || row.flops_per_second <= 0) continue;
    placed.push_back(&row);
    least = std::min(least, row.flops_per_second / row.bytes_per_second);
    most = std::max(most, row.flops_per_second / row.bytes_per_second);
  }
  const LogAxis x(least, most, kLeft, kRight);
  const double lowest = std::pow(10, x.first) * roof.bytes_per_second;
  const LogAxis y(lowest, 1.3 * roof.flops_per_second, kBottom, kTop);

  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 730 455' font-family='sans-serif' font-size='13'>\n"
      "<rect width='730' height='455' fill='white'/>\n" +
      draw_grid(x, y);
  svg += fmt::format("<path d='M{} {:.1f}L{:.1f} {:.1f}H{}' fill='none' stroke='#222' stroke-width='2'/>\n", kLeft,
                     y.at(lowest), x.at(roof.ridge()), y.at(roof.flops_per_second), kRight);
  svg += label(kRight, kTop - 16, "end",
               fmt::format("{:.0f} MB/s, {:.1f} GFLOP/s, ridge at {:.2f} FLOPs a byte", roof.bytes_per_second / 1e6,
                           roof.flops_per_second / 1e9, roof.ridge()));
  for (const Row* row : placed) {
    const bool of_sweep = row->name.find('/') != std::string::npos;
    const double across = x.at(row->flops_per_second / row->bytes_per_second);
    const double up = y.at(row->flops_per_second);
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='{}' fill='{}'><title>{}</title></circle>\n", across, up,
                       of_sweep ? 3 : 5, of_sweep ? "#0072b2" : "#d55e00", row->name);
    if (!of_sweep) svg += label(across + 4, up + 20, "middle", row->name);
  }
  return svg + "</svg>\n";
}

}  // namespace pciemon::load

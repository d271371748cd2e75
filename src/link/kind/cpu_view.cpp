// What throughput runs cost at each end.

#include <fmt/core.h>

#include "link/kind/columns.hpp"
#include "report/views/views.hpp"

namespace weir::report {

void view_cpu(Report& report, const Measurements& all) {
  constexpr const char* sender = "sender_cpu_percent";
  constexpr const char* receiver = "receiver_cpu_percent";
  const Measurements measured = select(all, [](const Measurement& one) {
    return one.run->metrics.number(sender) || one.run->metrics.number(receiver);
  });
  if (measured.empty()) return;

  Section section{
      Place::cpu, "CPU use",
      "CPU is the time of all an end's threads, where 100% is one core. It includes "
      "spinning while they wait; busy is the share that the busiest one spent working."};
  BarChart chart{.title = "CPU at each end", .parts = {"sender", "receiver"}};
  for (const Measurement* one : measured) {
    const auto sending = one->estimate(sender);
    const auto receiving = one->estimate(receiver);
    if (!sending || !receiving) continue;
    chart.bars.push_back({one->label(),
                          {sending->mean, receiving->mean},
                          fmt::format("{:.0f}% / {:.0f}%", sending->mean, receiving->mean)});
  }
  add_bars(section, std::move(chart));
  section.tables.push_back(tabulate(measured,
                                    {{"Sender CPU", sender},
                                     {"Sender busy", "sender_busy_percent"},
                                     {"Receiver CPU", receiver},
                                     {"Receiver busy", "receiver_busy_percent"}},
                                    Notes::left_out));
  report.sections.push_back(std::move(section));
}

}  // namespace weir::report

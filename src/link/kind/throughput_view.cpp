// Throughput runs: what arrives when the sender goes flat out, and what is lost when it is paced.

#include <set>

#include <fmt/core.h>

#include "core/node.hpp"
#include "link/kind/columns.hpp"
#include "report/model/headlines.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

constexpr const char* bit_rate = "received_bits_per_second";
constexpr const char* packet_rate = "received_packets_per_second";
constexpr const char* wire_rate = "received_wire_bits_per_second";

bool is_unpaced(const Measurement& one) { return !is_paced(one); }

Cell loss_of(const Measurement& one) {
  return has_datagrams(one) ? one.cell("lost_percent") : Cell{};
}

Cell wire_of(const Measurement& one) {
  return one.run->metrics.number(wire_rate) ? one.cell(wire_rate) : Cell{};
}

Cell offered_of(const Measurement& one) {
  const auto rate = one.parameter("rate_bits_per_second");
  return {rate ? format(*rate, Unit::bit_rate) : ""};
}

void add_limit(const Measurement& winner, Headline::Figure& figure) {
  const std::string lost = loss_of(winner).text;
  const std::string limit =
      is_paced(winner) ? "paced, so not the link's best" : limit_phrase(winner);
  figure.beside = join_known({lost.empty() ? "" : lost + " lost", limit}, "; ");
}

void add_headlines(Report& report, const Measurements& all) {
  const auto is_real = [](const Measurement& one) { return !has_unreal_packets(one.repeats); };
  for (const auto& [transport, runs] : group_by(select(all, is_real), transport_of)) {
    if (transport.empty()) continue;
    const Measurements unpaced = select(runs, is_unpaced);
    add_headline(report, unpaced, {transport + " throughput", bit_rate, Better::higher, add_limit});
    std::set<std::size_t> has_best;
    for (const Measurement* one : unpaced) has_best.insert(one->input);
    add_headline(
        report, select(runs, [&](const Measurement& one) { return !has_best.contains(one.input); }),
        {transport + " at a set rate", bit_rate, Better::higher, add_limit});
  }
  add_headline(report, select(select(all, is_unpaced), has_real_packets),
               {"Packet rate", packet_rate, Better::higher, add_limit});
}

/// `columns` say what was asked for; what came of it follows them.
Table rate_table(const Measurements& measurements, std::vector<FigureColumn> columns) {
  columns.insert(columns.end(), {{"Received", bit_rate},
                                 {"On the wire", wire_of},
                                 packets_column(packet_rate),
                                 {"Lost", loss_of},
                                 limit_column(),
                                 runs_column()});
  return tabulate(measurements, columns);
}

void add_unpaced(Report& report, const Measurements& unpaced) {
  Section section{Place::throughput, "Throughput",
                  "Payload that reached the receiver, with the sender going as fast as it could."};
  Measurements rest =
      add_plot(section, unpaced, against_size("Throughput against size", bit_rate, "Received"));
  add_plot(section, select(unpaced, has_real_packets),
           against_size("Packet rate against size", packet_rate, "Received"));
  for (const auto& [setting, title] : {std::pair{"streams", "Streams"}, {"batch", "Batch"}}) {
    const Measurements others = add_plot(section, unpaced,
                                         {fmt::format("Throughput against {}", setting),
                                          setting,
                                          {title, Unit::count},
                                          bit_rate,
                                          "Received"});
    const std::set<const Measurement*> undrawn(others.begin(), others.end());
    rest = select(rest, [&](const Measurement& one) { return undrawn.contains(&one); });
  }
  add_bars(section, rest, section.line_charts.empty() ? "Received" : "Other settings", bit_rate);
  section.tables.push_back(rate_table(unpaced, {size_column()}));
  report.sections.push_back(std::move(section));
}

void add_paced(Report& report, const Measurements& paced) {
  Section section{Place::loss, "Loss against offered rate",
                  "The sender held a set rate, so these figures are not the most that the link "
                  "carries."};
  Plot plot{.title = "Loss against offered rate",
            .setting = "rate_packets_per_second",
            .x = {"Offered", Unit::bit_rate},
            .metric = "lost_percent",
            .metric_title = "Lost",
            .parameter = "rate_bits_per_second",
            .lone_points = true};
  const Measurements datagrams = select(paced, has_datagrams);
  if (datagrams.empty()) section.title = "Throughput at a set rate";
  add_plot(section, datagrams, plot);
  plot.title = "Received against offered rate";
  plot.metric = bit_rate;
  plot.metric_title = "Received";
  add_plot(section, paced, plot);
  section.tables.push_back(rate_table(paced, {size_column(), {"Offered", offered_of}}));
  report.sections.push_back(std::move(section));
}

}  // namespace

void view_throughput(Report& report, const Measurements& all) {
  add_headlines(report, all);
  if (const Measurements unpaced = select(all, is_unpaced); !unpaced.empty()) {
    add_unpaced(report, unpaced);
  }
  if (const Measurements paced = select(all, is_paced); !paced.empty()) add_paced(report, paced);
  view_cpu(report, all);
  view_drops(report, all);
}

}  // namespace weir::report

// Throughput runs: what arrives when the sender goes flat out, what is lost when it is paced, and
// where the lost packets died.

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "link/kind/columns.hpp"

namespace weir::link {
namespace {

bool is_paced(const Measurement& one) {
  return link_keys().bit_rate.of(*one.run) || link_keys().packet_rate.of(*one.run);
}

bool is_unpaced(const Measurement& one) { return !is_paced(one); }

Cell loss_of(const Measurement& one) {
  return has_datagrams(one) ? one.cell(throughput_kind().lost_percent) : Cell{};
}

Cell wire_of(const Measurement& one) {
  const MetricKey& rate = throughput_kind().received.wire_rate;
  return rate.of(*one.run) ? one.cell(rate) : Cell{};
}

Cell offered_of(const Measurement& one) {
  const auto rate = one.parameter(link_keys().bit_rate);
  return {rate ? report::format(*rate, Unit::bit_rate) : ""};
}

void add_limit(const Measurement& winner, report::Headline::Figure& figure) {
  const std::string lost = loss_of(winner).text;
  figure.beside = join_known({lost.empty() ? "" : lost + " lost", limit_phrase(winner)}, "; ");
  if (is_paced(winner)) {
    figure.cautions.push_back(join_known({"Paced", offered_of(winner).text}, " at ") +
                              ", so not the link's best.");
  }
}

void add_headlines(report::Report& report, const Measurements& all) {
  const PayloadMetrics& received = throughput_kind().received;
  for (const auto& [transport, runs] :
       group_by(select(all, std::not_fn(was_batched)), transport_of)) {
    if (transport.empty()) continue;
    const Measurements unpaced = select(runs, is_unpaced);
    add_headline(report, transport + " throughput", unpaced, received.bit_rate, add_limit);
    std::set<std::size_t> has_best;
    for (const Measurement* one : unpaced) has_best.insert(one->input);
    add_headline(
        report, transport + " at a set rate",
        select(runs, [&](const Measurement& one) { return !has_best.contains(one.input); }),
        received.bit_rate, add_limit);
  }
  add_headline(report, "Packet rate", select(select(all, is_unpaced), has_real_packets),
               received.packet_rate, add_limit);
}

/// `columns` say what was asked for; what came of it follows them.
report::Table rate_table(const Measurements& measurements, std::vector<FigureColumn> columns) {
  const PayloadMetrics& received = throughput_kind().received;
  columns.insert(columns.end(), {{"Received", received.bit_rate.name},
                                 {"On the wire", wire_of},
                                 packets_column(received.packet_rate),
                                 {"Lost", loss_of},
                                 limit_column(),
                                 report::runs_column()});
  return tabulate(measurements, columns);
}

void add_unpaced(report::Report& report, const Measurements& unpaced) {
  const ThroughputKind& keys = throughput_kind();
  const MetricKey& bit_rate = keys.received.bit_rate;
  Section section{Place::rate, "Throughput",
                  "Payload that reached the receiver, with the sender going as fast as it could."};
  Measurements rest =
      add_plot(section, unpaced, against_size("Throughput against size", bit_rate, "Received"));
  add_plot(section, select(unpaced, has_real_packets),
           against_size("Packet rate against size", keys.received.packet_rate, "Received"));
  for (const auto& [setting, title] :
       {std::pair{keys.streams.name, "Streams"}, {keys.batch.name, "Batch"}}) {
    const Measurements others = add_plot(section, unpaced,
                                         {fmt::format("Throughput against {}", setting),
                                          setting,
                                          {title, Unit::count},
                                          bit_rate.name,
                                          "Received"});
    const std::set<const Measurement*> undrawn(others.begin(), others.end());
    rest = select(rest, [&](const Measurement& one) { return undrawn.contains(&one); });
  }
  add_bars(section, rest, section.line_charts.empty() ? "Received" : "Other settings", bit_rate);
  section.tables.push_back(rate_table(unpaced, {size_column()}));
  report.sections.push_back(std::move(section));
}

void add_paced(report::Report& report, const Measurements& paced) {
  const ThroughputKind& keys = throughput_kind();
  Section section{Place::quality, "Loss against offered rate",
                  "The sender held a set rate, so these figures are not the most that the link "
                  "carries."};
  report::Plot plot{.title = "Loss against offered rate",
                    .setting = keys.packet_rate.name,
                    .x = {"Offered", Unit::bit_rate},
                    .metric = keys.lost_percent.name,
                    .metric_title = "Lost",
                    .parameter = keys.bit_rate.name,
                    .lone_points = true};
  const Measurements datagrams = select(paced, has_datagrams);
  if (datagrams.empty()) section.title = "Throughput at a set rate";
  add_plot(section, datagrams, plot);
  plot.title = "Received against offered rate";
  plot.metric = keys.received.bit_rate.name;
  plot.metric_title = "Received";
  add_plot(section, paced, plot);
  section.tables.push_back(rate_table(paced, {size_column(), {"Offered", offered_of}}));
  report.sections.push_back(std::move(section));
}

void add_cpu_use(report::Report& report, const Measurements& all) {
  const EndMetrics& sender = throughput_kind().sender;
  const EndMetrics& receiver = throughput_kind().receiver;
  const Measurements measured = select(all, [&](const Measurement& one) {
    return sender.cpu_percent.of(*one.run) || receiver.cpu_percent.of(*one.run);
  });
  if (measured.empty()) return;

  Section section{
      Place::cause, "CPU use",
      "CPU is the time of all an end's threads, where 100% is one core. It includes "
      "spinning while they wait; busy is the share that the busiest one spent working."};
  report::BarChart chart{.title = "CPU at each end", .parts = {sender.name, receiver.name}};
  for (const Measurement* one : measured) {
    const auto sending = one->estimate(sender.cpu_percent);
    const auto receiving = one->estimate(receiver.cpu_percent);
    if (!sending || !receiving) continue;
    chart.bars.push_back({one->label(),
                          {sending->mean, receiving->mean},
                          fmt::format("{:.0f}% / {:.0f}%", sending->mean, receiving->mean)});
  }
  add_bars(section, std::move(chart));
  section.tables.push_back(tabulate(measured,
                                    {{"Sender CPU", sender.cpu_percent.name},
                                     {"Sender busy", sender.busy_percent.name},
                                     {"Receiver CPU", receiver.cpu_percent.name},
                                     {"Receiver busy", receiver.busy_percent.name}},
                                    report::Notes::left_out));
  report.sections.push_back(std::move(section));
}

/// More than Weir knows; only an edited file has as many.
constexpr std::size_t max_causes = 16;

/// The causes that dropped anything, the greatest first.
std::vector<std::string_view> causes_of(const Measurements& lossy) {
  std::map<std::string_view, double> totals;
  for (const Measurement* one : lossy) {
    for (const Run* run : one->repeats.runs) {
      if (run->status != one->status) continue;
      // These are no part of the loss.
      const std::vector<std::string> made_good = link_keys().recovered_drop_counters.of(*run);
      for (const auto& [cause, count] : link_keys().drops.of(*run).entries()) {
        if (std::ranges::count(made_good, cause) == 0) totals[cause] += count.number().value_or(0);
      }
    }
  }
  std::vector<std::string_view> causes;
  for (const auto& [cause, total] : totals) {
    if (total > 0) causes.push_back(cause);
  }
  std::ranges::stable_sort(causes, std::greater{}, [&](auto cause) { return totals[cause]; });
  causes.resize(std::min(causes.size(), max_causes));
  return causes;
}

std::optional<double> percent_dropped(const Measurement& one, std::string_view cause) {
  return one.mean([&](const Run& run) {
    const auto count = link_keys().drops.of(run)[cause].number();
    const double sent = throughput_kind().sent.packets.of(run).value_or(0);
    return count && sent > 0 ? std::optional{100 * *count / sent} : std::nullopt;
  });
}

std::optional<double> mean_of(const Measurement& one, const MetricKey& metric) {
  return one.mean([&](const Run& run) { return metric.of(run); });
}

void add_causes(Section& section, const Measurements& lossy) {
  const ThroughputKind& keys = throughput_kind();
  const std::vector<std::string_view> causes = causes_of(lossy);
  report::BarChart chart{
      .title = "Share of sent packets", .caption = "greatest loss first", .stacked = true};
  std::vector<FigureColumn> columns{{"Lost packets", keys.lost_packets.name}};
  for (const std::string_view cause : causes) {
    std::string& name = chart.parts.emplace_back(cause);
    std::ranges::replace(name, '_', ' ');
    columns.emplace_back(name, [cause](const Measurement& one) {
      const auto percent = percent_dropped(one, cause);
      return Cell{percent ? report::format(*percent, Unit::percent) : ""};
    });
  }
  Measurements worst_first = select(lossy, &Measurement::is_valid);
  std::ranges::stable_sort(worst_first, std::greater{}, [&](const Measurement* one) {
    return mean_of(*one, keys.lost_percent);
  });
  for (const Measurement* one : worst_first) {
    report::BarChart::Bar& bar = chart.bars.emplace_back();
    bar = {.label = one->label(), .text = one->cell(keys.lost_percent).text};
    for (const std::string_view cause : causes) bar.lengths.push_back(percent_dropped(*one, cause));
  }
  add_bars(section, std::move(chart));
  section.tables.push_back(tabulate(lossy, columns, report::Notes::left_out));
}

void add_drops_section(report::Report& report, const Measurements& all) {
  const auto lost = [](const Measurement& one) {
    return has_datagrams(one) ? mean_of(one, throughput_kind().lost_packets) : std::nullopt;
  };
  if (select(all, [&](const Measurement& one) { return lost(one).has_value(); }).empty()) return;
  const Measurements lossy = select(all, [&](const Measurement& one) { return lost(one) > 0; });

  Section section{Place::cause, "Drops by cause", "None of the throughput figures had any loss."};
  if (!lossy.empty()) {
    section.introduction =
        "Where the lost packets died, as a share of those sent. The counters of a queue, an "
        "interface or a protocol see other traffic too.";
    add_causes(section, lossy);
  }
  report.sections.push_back(std::move(section));
}

}  // namespace

report::CsvForm drops_csv_form() {
  return {{{"drops.", [](const Run& run) { return link_keys().drops.of(run); }, true}}};
}

void view_throughput(report::Report& report, const Measurements& all) {
  add_headlines(report, all);
  if (const Measurements unpaced = select(all, is_unpaced); !unpaced.empty()) {
    add_unpaced(report, unpaced);
  }
  if (const Measurements paced = select(all, is_paced); !paced.empty()) add_paced(report, paced);
  add_timelines(report, all, "Throughput over time");
  add_cpu_use(report, all);
  add_drops_section(report, all);
}

}  // namespace weir::link

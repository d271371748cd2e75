// Diagnoses in a report: the findings, and the time line that shows them.

#include <fmt/format.h>

#include "link/diagnosis/kind/keys.hpp"
#include "link/diagnosis/kind/views.hpp"

namespace weir::link::diagnosis {
namespace {

using report::LineChart;

/// No line is drawn across the paced experiment, which lasts longer and has no round trips.
constexpr double longest_joined_seconds = 0.9;

void add_series(LineChart& chart, const Run& run, std::string label, const Field<double>& figure) {
  const DiagnosisKind& keys = diagnosis_kind();
  const Unit unit = unit_of(figure);
  LineChart::Series series{.label = std::move(label),
                           .on_right = unit == Unit::nanoseconds,
                           .longest_gap = longest_joined_seconds};
  for (const Node slice : keys.timeline.of(run)) {
    const auto start = keys.slice.start.in(slice);
    const auto value = figure.in(slice);
    if (!start || !value) continue;
    const double middle = *start + keys.slice.seconds.in(slice).value_or(0) / 2;
    series.points.push_back(
        {middle, *value, {}, fmt::format("{} at {:.1f} s", report::format(*value, unit), middle)});
  }
  if (!series.points.empty()) chart.series.push_back(std::move(series));
}

/// A grid line stands where each experiment begins, and at the end.
LineChart time_chart(const Run& run) {
  const DiagnosisKind& keys = diagnosis_kind();
  LineChart chart{.title = "Rate and round trip",
                  .x = {"Time in the experiments, laid end to end", Unit::seconds},
                  .y = {"Rate", Unit::bit_rate},
                  .right = LineChart::Axis{"Round trip", Unit::nanoseconds}};
  std::vector<std::string> names;
  double end = 0;
  const auto add_tick = [&](double time) {
    chart.x.ticks.push_back({time, fmt::format("{:.1f} s", time)});
  };
  for (const Node experiment : keys.experiments.of(run)) {
    const double start = keys.experiment.start.in(experiment).value_or(end);
    end = start + keys.experiment.seconds.in(experiment).value_or(0);
    add_tick(start);
    names.push_back(experiment_name(experiment));
  }
  if (!names.empty()) {
    add_tick(end);
    chart.caption = "Between the grid lines: " + join_known(names, "; ") + '.';
  }
  add_series(chart, run, "To the server", keys.slice.forward);
  add_series(chart, run, "From the server", keys.slice.reverse);
  add_series(chart, run, "Round trip (right)", keys.slice.round_trip);
  return chart;
}

report::Table experiment_table(const Run& run) {
  const ExperimentKeys& keys = diagnosis_kind().experiment;
  const std::vector<Node> experiments = diagnosis_kind().experiments.of(run);
  report::Table table{.title = "Experiments", .folded = true};
  table.rows.resize(experiments.size());
  report::add_column(table, {"Experiment"}, [&](std::size_t row) {
    return report::Cell{experiment_name(experiments[row])};
  });
  const auto add = [&](const char* heading, const Field<double>& figure) {
    report::add_column(table, {heading, report::Table::Content::figure}, [&](std::size_t row) {
      const std::optional<double> value = figure.in(experiments[row]);
      return report::Cell{value ? report::format(*value, unit_of(figure)) : ""};
    });
  };
  add("Time", keys.seconds);
  add("To the server", keys.forward);
  add("From the server", keys.reverse);
  add("Round trip", keys.round_trip);
  add("Queue held", keys.queue_delay);
  add("Retransmitted", keys.retransmitted);
  return table;
}

report::Section section_of(const Run& run, std::string title) {
  const DiagnosisKind& keys = diagnosis_kind();
  report::Section section{report::Place::verdict, std::move(title), join_known(run.notes, " ")};
  section.subject = &run;
  if (run.status == Status::failed) return section;
  for (const Node finding : keys.findings.of(run)) {
    section.statements.push_back(
        {finding_title(finding), std::string{keys.finding.text.in(finding)}});
  }
  if (section.statements.empty()) {
    section.statements.push_back({diagnosis_summary(run), "These are the path's figures."});
  }
  if (LineChart chart = time_chart(run); !chart.series.empty()) {
    section.line_charts.push_back(std::move(chart));
  }
  section.tables.push_back(path_table(run));
  if (!keys.experiments.of(run).empty()) section.tables.push_back(experiment_table(run));
  return section;
}

report::Headline::Figure figure_of_diagnosis(const Run& run, std::string_view input) {
  const std::vector<Node> findings = diagnosis_kind().findings.of(run);
  report::Headline::Figure figure{.input = std::string{input},
                                  .value = {diagnosis_summary(run)},
                                  .beside = findings.empty() ? "" : finding_title(findings.front()),
                                  .conditions = diagnosis_kind().host.node(run).text(),
                                  .subject = &run};
  if (run.status == Status::invalid) figure.cautions.emplace_back("The diagnosis is invalid.");
  return figure;
}

}  // namespace

// Findings cannot be averaged, so each repeat has its own section.
void view_diagnoses(report::Report& report, const report::Measurements& all) {
  report::Headline headline{"Diagnosis"};
  for (const report::Measurement* one : all) {
    if (one->status != Status::failed) {
      headline.figures.push_back(figure_of_diagnosis(*one->run, one->input_label));
    }
    const auto& runs = one->repeats.runs;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const std::string title =
          join_known({all.size() > 1 ? "Diagnosis: " + one->label() : "Diagnosis",
                      runs.size() > 1 ? fmt::format("run {}", index + 1) : ""});
      report.sections.push_back(section_of(*runs[index], title));
    }
  }
  if (!headline.figures.empty()) report.headlines.push_back(std::move(headline));
}

}  // namespace weir::link::diagnosis

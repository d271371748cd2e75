// Pipeline runs: for each, its verdict, its pictures, and the tables behind them.

#include <algorithm>

#include <fmt/core.h>

#include "core/node.hpp"
#include "pipeline/kind/charts.hpp"
#include "pipeline/kind/parts.hpp"
#include "pipeline/kind/tables.hpp"
#include "report/lookup.hpp"
#include "report/model/tables.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

constexpr std::size_t max_headlines = 4;
/// The rest are only in the table of all.
constexpr std::size_t max_sections = 16;
constexpr std::size_t longest_title = 60;

Cell throughput_cell(const Measurement& one) {
  for (const char* key : {"items_per_second", "bytes_per_second"}) {
    const auto mean = one.mean([&](const Run& run) { return run.metrics.number(key); });
    if (mean) return {throughput_of({{key, *mean}}), one.cell(key).spread};
  }
  return {};
}

/// "gzip: CPU-bound". Repeats may disagree.
std::string finding_of(const Measurement& one) {
  const auto words = [](const Run* run) {
    const std::string_view stage = text_at(fields_at(run->details, "verdict"), "stage");
    return join_known({shortened(one_line(stage), longest_title), std::string{limit_words(*run)}},
                      ": ");
  };
  const std::string finding = words(one.run);
  const auto agreeing =
      static_cast<std::size_t>(std::ranges::count_if(one.repeats.runs, [&](const Run* run) {
        return run->status == one.status && words(run) == finding;
      }));
  const std::size_t runs = one.count(one.status);
  return agreeing == runs ? finding : fmt::format("{} (in {} of {} runs)", finding, agreeing, runs);
}

void add_headlines(Report& report, const Measurements& all) {
  const auto by_name = group_by(select(all, &Measurement::is_valid), &Measurement::name);
  for (const auto& [name, inputs] :
       std::span{by_name}.first(std::min(by_name.size(), max_headlines))) {
    Headline& headline = report.headlines.emplace_back(Headline{"Pipeline"});
    for (const Measurement* one : inputs) {
      const Cell throughput = throughput_cell(*one);
      headline.figures.push_back({std::string{one->input_label},
                                  throughput.text.empty() ? one->cell("seconds") : throughput,
                                  finding_of(*one), shortened(one_line(name), 2 * longest_title),
                                  counted(one->count(Status::valid), "run")});
    }
  }
}

Section overview_of(const Measurements& all) {
  Section section{Place::pipeline, "Pipelines"};
  if (all.size() > max_sections) {
    section.introduction = fmt::format("The first {} are also shown in full.", max_sections);
  }
  section.tables.push_back(
      tabulate(all, {{"Throughput", throughput_cell},
                     {"Time", "seconds"},
                     {"Median latency", "latency_p50_ns"},
                     {"Real-time factor", "real_time_factor"},
                     {"Limit", [](const Measurement& one) { return Cell{finding_of(one)}; },
                      Table::Content::text},
                     runs_column()}));
  return section;
}

Section section_of(const Measurement& one) {
  const Run& run = *one.run;
  Section section{Place::pipeline, "Pipeline: " + shortened(one_line(one.label()), longest_title)};
  const std::string figures = overall_figures(run);
  if (!figures.empty()) section.introduction = "In all: " + figures + '.';
  if (one.repeats.runs.size() > 1) {
    section.introduction += fmt::format(" This is one of {} runs.", one.repeats.runs.size());
  }
  const auto state = [&](std::string label, std::string_view text) {
    if (!text.empty()) section.statements.push_back({std::move(label), std::string{text}});
  };
  std::vector<std::string> notes = run.notes;
  if (!one.is_valid()) {
    state("Invalid", notes.empty() ? "No reason is given." : notes.front());
    if (!notes.empty()) notes.erase(notes.begin());
  }
  state("Verdict", text_at(fields_at(run.details, "verdict"), "text"));
  state("Repair", text_at(fields_at(run.details, "verdict"), "repair"));
  state("Notes", join_known(notes, " "));
  if (one.is_valid()) add_pipeline_charts(section, run);
  section.tables = {what_if_table(run), stage_table(run), bottleneck_table(run),
                    work_table(run),    item_table(run),  channel_table(run)};
  return section;
}

}  // namespace

void view_pipeline(Report& report, const Measurements& all) {
  add_headlines(report, all);
  const Run& first = *all.front()->run;
  if (all.size() > 1 || all.front()->repeats.runs.size() > 1 || first.status == Status::failed) {
    report.sections.push_back(overview_of(all));
  }
  for (const Measurement* one : std::span{all}.first(std::min(all.size(), max_sections))) {
    if (one->status != Status::failed) report.sections.push_back(section_of(*one));
  }
}

}  // namespace weir::report

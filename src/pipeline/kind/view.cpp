// Pipeline runs: for each, its verdict, its pictures, and the tables behind them.

#include <algorithm>

#include <fmt/format.h>

#include "pipeline/kind/views.hpp"
#include "report/model/headlines.hpp"
#include "report/model/tables.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::pipeline {
namespace {

using namespace report;

constexpr std::size_t max_headlines = 4;
/// The rest are only in the table of all.
constexpr std::size_t max_sections = 16;
constexpr std::size_t longest_title = 60;

/// Null if it has no throughput.
const MetricKey* rate_key_of(const Measurement& one) {
  const RateKeys& keys = pipeline_kind().rate;
  return one.estimate(keys.items) ? &keys.items : one.estimate(keys.bytes) ? &keys.bytes : nullptr;
}

Cell throughput_cell(const Measurement& one) {
  const MetricKey* key = rate_key_of(one);
  if (key == nullptr) return {};
  return {throughput_of(Fields{{key->name, one.estimate(*key)->mean}}), one.cell(*key).spread};
}

std::string limit_words(const Run& run) {
  const std::optional<LimitedBy> limit = pipeline_kind().limit_of(run);
  return limit == LimitedBy::cpu       ? "CPU-bound"
         : limit == LimitedBy::waiting ? "waiting on a device, I/O or a timer"
         : limit == LimitedBy::mixed   ? "partly CPU, partly waiting"
         : limit == LimitedBy::cores   ? "limited by the cores"
         : limit == LimitedBy::input   ? "limited by its input"
         : limit == LimitedBy::lock    ? "limited by a lock"
         : limit == LimitedBy::pool    ? "limited by a pool of buffers"
         : limit == LimitedBy::tokens  ? "limited by the tokens"
         : limit == LimitedBy::serial  ? "a serial stage"
         : limit == LimitedBy::buffer  ? "taking turns for want of a buffer"
                                       : "";
}

/// "gzip: CPU-bound". Repeats may disagree.
std::string finding_of(const Measurement& one) {
  const auto words = [](const Run* run) {
    const std::string_view stage = pipeline_kind().blamed_in(*run);
    return join_known({shortened(one_line(stage), longest_title), limit_words(*run)}, ": ");
  };
  const std::string finding = words(one.run);
  const auto agreeing =
      static_cast<std::size_t>(std::ranges::count_if(one.repeats.runs, [&](const Run* run) {
        return run->status == one.status && words(run) == finding;
      }));
  const std::size_t runs = one.count(one.status);
  return agreeing == runs ? finding : fmt::format("{} (in {} of {} runs)", finding, agreeing, runs);
}

Headline::Figure card_of(const Measurement& one) {
  const MetricKey* rate = rate_key_of(one);
  Headline::Figure card = figure_of(one, rate != nullptr ? *rate : pipeline_kind().length);
  if (rate != nullptr) card.value = throughput_cell(one);
  card.beside = finding_of(one);
  card.conditions = shortened(one_line(one.name), 2 * longest_title);
  if (pipeline_kind().limit_of(*one.run) == LimitedBy::input) {
    card.cautions.emplace_back(
        "Its input set the pace, so this is not the most that it can carry.");
  }
  if (const std::string drops = drops_of(*one.run); !drops.empty()) {
    card.cautions.push_back("Not all comes through: " + drops + '.');
  }
  return card;
}

void add_headlines(Report& report, const Measurements& all) {
  const auto by_name = group_by(select(all, &Measurement::is_valid), &Measurement::name);
  for (const auto& [name, inputs] :
       std::span{by_name}.first(std::min(by_name.size(), max_headlines))) {
    Headline& headline = report.headlines.emplace_back(Headline{"Pipeline"});
    for (const Measurement* one : inputs) headline.figures.push_back(card_of(*one));
  }
}

Section overview_of(const Measurements& all) {
  const PipelineKind& keys = pipeline_kind();
  Section section{Place::verdict, "Pipelines"};
  if (all.size() > max_sections) {
    section.introduction = fmt::format("The first {} are also shown in full.", max_sections);
  }
  section.tables.push_back(
      tabulate(all, {{"Throughput", throughput_cell},
                     {"Time", keys.length.name},
                     {"Median latency", keys.latency.p50.name},
                     {"Real-time factor", keys.real_time_factor.name},
                     {"Limit", [](const Measurement& one) { return Cell{finding_of(one)}; },
                      Table::Content::text},
                     runs_column()}));
  return section;
}

Section section_of(const Measurement& one) {
  const Run& run = *one.run;
  Section section{Place::verdict, "Pipeline: " + shortened(one_line(one.label()), longest_title)};
  section.subject = &run;
  const std::string figures = headline_figures(run);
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
  const PipelineKind& keys = pipeline_kind();
  state("Verdict", keys.verdict_keys.text.in(keys.verdict.of(run)));
  state("Repair", keys.verdict_keys.repair.in(keys.verdict.of(run)));
  state("Notes", join_known(notes, " "));
  if (one.is_valid()) add_charts(section, run);
  section.tables = {what_if_table(run),  stage_table(run), bottleneck_table(run),
                    function_table(run), work_table(run),  item_table(run),
                    channel_table(run)};
  return section;
}

}  // namespace

void view_pipelines(Report& report, const Measurements& all) {
  add_headlines(report, all);
  const Run& first = *all.front()->run;
  if (all.size() > 1 || all.front()->repeats.runs.size() > 1 || first.status == Status::failed) {
    report.sections.push_back(overview_of(all));
  }
  for (const Measurement* one : std::span{all}.first(std::min(all.size(), max_sections))) {
    if (one->status != Status::failed) report.sections.push_back(section_of(*one));
  }
}

}  // namespace weir::pipeline

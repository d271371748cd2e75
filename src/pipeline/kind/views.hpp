/// How a pipeline run is shown. Each function takes runs with any key missing, or of another type.
#pragma once

#include "pipeline/kind/keys.hpp"
#include "report/kinds.hpp"

namespace weir::pipeline {

void view_pipelines(report::Report& report, const report::Measurements& all);
std::string print_pipeline(const report::ConsoleBlock& block);
/// Its verdict as columns, and a row for each stage, channel and what-if.
report::CsvForm pipeline_csv();

/// Its graph, and its stages and channels over time.
void add_charts(report::Section& section, const Run& run);

/// "120 items/s", or else "3.1 MB/s", from the keys of those rates; empty if there is neither.
std::string throughput_of(Node figures);
/// Which branch drops the greatest share of its items, and how much; empty if none drops 1%.
std::string drops_of(const Run& run);
/// Throughput, real-time factor, drops, latency, CPU and length, as far as they are known.
std::string headline_figures(const Run& run);

// The console, the page and the Markdown all show these. A column with no figure in it is left out,
// and a table with no such column has no rows.

/// How each stage's time divides. Rows are in the order of the stages.
report::Table stage_table(const Run& run);
/// How each stage's working time divides, and its share of the CPU.
report::Table work_table(const Run& run);
/// A row for each of the stages' busiest functions.
report::Table function_table(const Run& run);
report::Table item_table(const Run& run);
/// Without direct calls, which have no queue.
report::Table channel_table(const Run& run);
/// The greatest gain first.
report::Table what_if_table(const Run& run);
/// A row for each stretch of time with one bottleneck; none if there is only one such stretch.
report::Table bottleneck_table(const Run& run);

/// A stage's or a channel's entry in one of the lists of a slice of the timeline.
inline std::optional<double> percent_in(Node slice, const Field<List>& list, std::size_t index) {
  const List& percents = slice[list].list();
  return index < percents.size() ? Node{percents[index]}.number() : std::nullopt;
}

}  // namespace weir::pipeline

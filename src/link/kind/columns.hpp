/// What the views of link runs share.
#pragma once

#include <string>

#include "link/kind/keys.hpp"
#include "link/kind/views.hpp"
#include "report/model/charts.hpp"
#include "report/model/headlines.hpp"
#include "report/model/tables.hpp"

namespace weir::link {

using report::Cell;
using report::FigureColumn;
using report::Measurement;
using report::Measurements;
using report::Place;
using report::Section;

/// "TCP", "Unix socket"; empty for a run that failed before it knew.
std::string transport_of(const Measurement& one);

bool has_datagrams(const Measurement& one);
/// With offload, the batches of one of its runs travelled whole.
bool was_batched(const Measurement& one);
/// Its datagrams each passed through the stack, or a wire, as a packet.
bool has_real_packets(const Measurement& one);
/// It is a latency run with --connections, --reply-size or --reconnect.
bool has_pool(const Measurement& one);

report::Plot against_size(std::string title, const MetricKey& metric, std::string metric_title);

/// A name from a sweep tells the size only if it varied.
FigureColumn size_column();
/// A packet rate, where the packets were real.
FigureColumn packets_column(const MetricKey& metric);
/// What limited the runs, by their verdicts.
FigureColumn limit_column();
/// "limited by the sender"; empty if that is not known.
std::string limit_phrase(const Measurement& one);

/// A section with charts of the runs' time lines, and their outages.
void add_timelines(report::Report& report, const Measurements& all, std::string title);

/// In one of its runs no sample lay beyond that percentile, so it is only the maximum.
bool has_too_few_samples(const Measurement& one, const RankMetric& metric);
/// It leaves out such a percentile.
FigureColumn round_trip_column(const RankMetric& metric);

}  // namespace weir::link

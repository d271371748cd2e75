#include "link/kind/columns.hpp"

#include <algorithm>
#include <set>

namespace weir::link {

std::string transport_of(const Measurement& one) {
  std::string name{link_keys().transport.of(*one.run)};
  if (name == "unix") return "Unix socket";
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

bool has_datagrams(const Measurement& one) {
  return capacity_kind().has(*one.run) || counts_packets(*one.run);
}

bool was_batched(const Measurement& one) {
  return std::ranges::any_of(one.repeats.runs,
                             [](const Run* run) { return has_unreal_packets(*run); });
}

bool has_real_packets(const Measurement& one) { return has_datagrams(one) && !was_batched(one); }

bool has_pool(const Measurement& one) {
  return latency_kind().pool.connections.of(*one.run).has_value();
}

report::Plot against_size(std::string title, const MetricKey& metric, std::string metric_title) {
  return {.title = std::move(title),
          .setting = link_keys().size.name,
          .x = {"Message size", Unit::size, true},
          .metric = metric.name,
          .metric_title = std::move(metric_title)};
}

FigureColumn size_column() {
  return {"Size", [](const Measurement& one) {
            const report::Setting* size = find_setting(one.settings, link_keys().size);
            return Cell{size != nullptr ? size->text : ""};
          }};
}

FigureColumn packets_column(const MetricKey& metric) {
  return {"Packets", [&metric](const Measurement& one) {
            if (has_real_packets(one)) return one.cell(metric);
            return Cell{.why_absent =
                            was_batched(one) ? "with offload here, batches travel whole" : ""};
          }};
}

FigureColumn limit_column() {
  const auto limits = [](const Measurement& one) {
    const LinkKind& keys = link_keys();
    std::set<std::string> all;
    for (const Run* run : one.repeats.runs) {
      if (run->status != one.status) continue;
      const Node verdict = keys.verdict.of(*run);
      std::string limit{verdict[keys.limit].string()};
      std::ranges::replace(limit, '_', ' ');
      all.insert(keys.limit.in(verdict) == LinkLimit::rate ? "asked rate" : limit);
    }
    return Cell{join_known({all.begin(), all.end()}, " or ")};
  };
  return {"Limited by", limits, report::Table::Content::text};
}

std::string limit_phrase(const Measurement& one) {
  const std::string limit = limit_column().cell(one).text;
  if (limit.empty()) return "";
  if (limit == link_keys().limit.word(LinkLimit::unknown)) return "";
  return (limit.starts_with(link_keys().limit.word(LinkLimit::loss)) ? "limited by "
                                                                     : "limited by the ") +
         limit;
}

bool has_too_few_samples(const Measurement& one, const RankMetric& metric) {
  return std::ranges::any_of(one.repeats.runs, [&](const Run* run) {
    const auto samples = capacity_kind().has(*run) ? capacity_kind().rtt_sample_count.of(*run)
                                                   : latency_kind().received_packets.of(*run);
    return run->status == one.status && samples && metric.is_only_maximum(*samples);
  });
}

FigureColumn round_trip_column(const RankMetric& metric) {
  return {metric.label(), [&metric](const Measurement& one) {
            return has_too_few_samples(one, metric) ? Cell{.why_absent = "too few samples"}
                                                    : one.cell(metric);
          }};
}

}  // namespace weir::link

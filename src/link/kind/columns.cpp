#include "link/kind/columns.hpp"

#include <algorithm>
#include <set>

#include "core/node.hpp"
#include "report/lookup.hpp"

namespace weir::report {

std::string transport_of(const Measurement& measurement) {
  std::string name{text_at(measurement.run->parameters, "transport")};
  if (name == "unix") return "Unix socket";
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

bool is_paced(const Measurement& measurement) {
  const Fields& parameters = measurement.run->parameters;
  return number_at(parameters, "rate_bits_per_second") ||
         number_at(parameters, "rate_packets_per_second");
}

bool has_datagrams(const Measurement& measurement) {
  return text_at(measurement.run->parameters, "transport") == "udp" ||
         counts_packets(*measurement.run);
}

bool has_real_packets(const Measurement& measurement) {
  return has_datagrams(measurement) && !has_unreal_packets(measurement.repeats);
}

Plot against_size(std::string title, std::string metric, std::string metric_title) {
  return {.title = std::move(title),
          .setting = "size",
          .x = {"Message size", Unit::size, true},
          .metric = std::move(metric),
          .metric_title = std::move(metric_title)};
}

FigureColumn size_column() {
  return {"Size", [](const Measurement& one) {
            const Setting* size = find_setting(one.settings, "size");
            return Cell{size != nullptr ? size->text : ""};
          }};
}

FigureColumn packets_column(const char* metric) {
  return {"Packets", [metric](const Measurement& one) {
            if (has_real_packets(one)) return one.cell(metric);
            return Cell{.why_absent =
                            has_datagrams(one) ? "with offload here, batches travel whole" : ""};
          }};
}

FigureColumn limit_column() {
  const auto limits = [](const Measurement& measurement) {
    std::set<std::string> all;
    for (const Run* run : measurement.repeats.runs) {
      if (run->status != measurement.status) continue;
      std::string limit{text_at(fields_at(run->details, "verdict"), "limit")};
      std::ranges::replace(limit, '_', ' ');
      all.insert(limit == "rate" ? "asked rate" : limit);
    }
    return Cell{join_known({all.begin(), all.end()}, " or ")};
  };
  return {"Limited by", limits, Table::Content::text};
}

std::string limit_phrase(const Measurement& measurement) {
  const std::string limit = limit_column().cell(measurement).text;
  return limit.empty() ? "" : "limited by the " + limit;
}

}  // namespace weir::report

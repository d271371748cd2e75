// A fleet's summary in words.

#include <algorithm>

#include <fmt/core.h>

#include "core/node.hpp"
#include "core/percentiles.hpp"
#include "fleet/kind/figures.hpp"
#include "report/lookup.hpp"

namespace weir::report {
namespace {

std::size_t count_in(const Run& summary, std::string_view key) {
  return static_cast<std::size_t>(std::clamp(summary.metrics.number(key).value_or(0), 0.0, 1e18));
}

/// Empty if the figure is absent.
std::string figure(const Run& summary, std::string_view label, std::string_view key) {
  const std::optional<double> value = summary.metrics.number(key);
  return value ? fmt::format("{} {}", label, format(*value, unit_of(key))) : "";
}

std::string round_trips(const Run& summary) {
  const double replies = summary.metrics.number("received_packets").value_or(0);
  std::vector<std::string> parts{figure(summary, "min", "rtt_min_ns")};
  for (const NamedPercentile& one : reported_percentiles) {
    if (one.is_only_maximum(replies)) continue;
    parts.push_back(
        figure(summary, fmt::format("p{}", one.percent), fmt::format("rtt_{}_ns", one.name)));
  }
  parts.push_back(figure(summary, "max", "rtt_max_ns"));
  return join_known(parts);
}

std::string losses(const Run& summary) {
  std::vector<std::string> parts;
  if (const std::size_t lost = count_in(summary, "lost_packets"); lost > 0) {
    parts.push_back(
        fmt::format("{} lost ({})", counted(lost, "packet"),
                    format(summary.metrics.number("lost_percent").value_or(NAN), Unit::percent)));
  }
  if (const std::size_t resent = count_in(summary, "retransmitted_segments"); resent > 0) {
    parts.push_back(counted(resent, "segment") + " retransmitted");
  }
  return join_known(parts);
}

std::string runs(const Run& summary) {
  const auto some = [&](std::string_view key, std::string_view what) {
    const std::size_t count = count_in(summary, key);
    return count > 0 ? fmt::format("{} {}", format(static_cast<double>(count), Unit::count), what)
                     : "";
  };
  return join_known({some("failed_runs", "failed"), some("invalid_runs", "invalid"),
                     some("second_runs", "more to check suspects")});
}

}  // namespace

std::vector<const Fields*> objects_at(const Fields& fields, std::string_view key) {
  std::vector<const Fields*> objects;
  for (const Value& item : list_at(fields, key)) {
    if (const auto* object = std::get_if<Fields>(&item.data())) objects.push_back(object);
  }
  return objects;
}

std::string label_of_finding(const Fields& finding) {
  const std::string_view kind = text_at(finding, "kind");
  const char* noun = kind == "host" ? "host" : kind == "link" ? "link" : "path";
  return fmt::format("{} {}", is_true(finding, "confirmed") ? "Bad" : "Suspect", noun);
}

std::string fleet_title(const Run& summary) {
  return fmt::format(
      "{}: {}, {} in {}", summary.name, counted(list_at(summary.details, "hosts").size(), "host"),
      counted(count_in(summary, "runs"), "run"), counted(count_in(summary, "rounds"), "round"));
}

std::vector<Statement> fleet_statements(const Run& summary, std::size_t most) {
  std::vector<Statement> all;
  const auto add = [&](std::string label, std::string_view text) {
    if (!text.empty()) all.push_back({std::move(label), std::string{text}});
  };
  const auto add_each = [&](const std::vector<const Fields*>& items, auto label_of) {
    for (const Fields* item : std::span{items}.first(std::min(items.size(), most))) {
      add(label_of(*item), text_at(*item, "text"));
    }
    if (items.size() <= most) return;
    add("And", fmt::format("{} more, which a report's tables list.", items.size() - most));
  };
  const Fields& verdict = fields_at(summary.details, "verdict");
  add("Verdict", text_at(verdict, "text"));
  add_each(objects_at(verdict, "findings"), label_of_finding);
  add_each(objects_at(summary.details, "differences"), [](const Fields&) { return "Differs"; });
  add("Fairness", text_at(fields_at(summary.details, "fairness"), "text"));
  add("Pairs", join_known({figure(summary, "median", "pair_median_bits_per_second"),
                           figure(summary, "slowest", "pair_min_bits_per_second"),
                           figure(summary, "fastest", "pair_max_bits_per_second"),
                           figure(summary, "typical p50", "pair_median_rtt_p50_ns"),
                           figure(summary, "best", "pair_min_rtt_p50_ns"),
                           figure(summary, "worst", "pair_max_rtt_p50_ns")}));
  add("Round trips", round_trips(summary));
  add("Loss", losses(summary));
  add("Runs", runs(summary));
  for (const std::string& note : summary.notes) add("Note", note);
  return all;
}

}  // namespace weir::report

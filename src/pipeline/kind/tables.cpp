#include "pipeline/kind/tables.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/core.h>

#include "pipeline/kind/parts.hpp"
#include "report/lookup.hpp"

namespace weir::report {
namespace {

using Parts = std::vector<const Fields*>;
using Text = std::function<std::string(const Fields&)>;

struct Column {
  std::string name;
  Text text;
  Table::Content content = Table::Content::figure;
};

/// The first column names the row.
Table table_of(std::string title, const Parts& parts, const std::vector<Column>& columns) {
  Table table{.title = std::move(title), .rows = std::vector<Table::Row>(parts.size())};
  for (const Column& column : columns) {
    const auto is_known = [&](const Fields* part) { return !column.text(*part).empty(); };
    if (!table.columns.empty() && std::ranges::none_of(parts, is_known)) continue;
    table.columns.push_back({column.name, column.content});
    for (std::size_t row = 0; row < parts.size(); ++row) {
      table.rows[row].cells.push_back({column.text(*parts[row])});
    }
  }
  if (table.columns.size() == 1) table.rows.clear();
  return table;
}

Column names(std::string heading) {
  return {std::move(heading), [](const Fields& part) { return std::string{text_at(part, "name")}; },
          Table::Content::text};
}

Column metric(std::string heading, const char* key, std::function<std::string(double)> show) {
  return {std::move(heading), [key, show = std::move(show)](const Fields& part) {
            const auto value = metric_of(part, key);
            return value ? show(*value) : "";
          }};
}

Column share(std::string heading, const char* key) {
  return metric(std::move(heading), key, format_whole_percent);
}

Column figure(std::string heading, const char* key, Unit unit) {
  return metric(std::move(heading), key, [unit](double value) { return format(value, unit); });
}

Column rate() {
  return {"Rate", [](const Fields& part) { return throughput_of(fields_at(part, "metrics")); }};
}

/// Leaves out a column that would say the same dull thing in every row.
Column unless_all(Column column, const Parts& parts, std::string_view dull) {
  const auto says_more = [&](const Fields* part) {
    const std::string text = column.text(*part);
    return !text.empty() && text != dull;
  };
  if (std::ranges::none_of(parts, says_more)) column.text = [](const Fields&) { return ""; };
  return column;
}

std::string amount(const Fields& channel, std::optional<double> value) {
  if (!value) return "";
  if (text_at(channel, "unit") != "bytes") {
    return *value < 100 ? fmt::format("{:g}", std::round(*value * 10) / 10)
                        : format(std::round(*value), Unit::count);
  }
  const double step = *value >= 10 << 20 ? 1 << 20 : *value >= 1024 ? 1024 : 1;
  return format(std::round(*value / step) * step, Unit::size);
}

Column fill(std::string heading, const char* key) {
  return {std::move(heading),
          [key](const Fields& channel) { return amount(channel, metric_of(channel, key)); }};
}

std::string change_of(const Fields& what_if) {
  const std::string_view change = text_at(what_if, "change");
  if (change == "faster_20_percent") return "were 20% faster";
  if (change == "twice_as_fast") return "were twice as fast";
  if (change == "another_worker") return "had another worker";
  if (change != "deeper_queue") return std::string{change};
  const auto capacity = number_at(what_if, "capacity");
  return capacity ? "held " + format(*capacity, Unit::count) : "were deeper";
}

std::string next_limit_of(const Fields& what_if) {
  const std::string_view limit = text_at(what_if, "next_limit");
  if (limit == "cores" || limit == "input") return fmt::format("the {}", limit);
  return std::string{text_at(what_if, "next_stage")};
}

}  // namespace

Table stage_table(const Run& run) {
  const Parts stages = parts_of(run, "stages");
  const Column workers{"Workers", [](const Fields& stage) {
                         const auto count = number_at(stage, "workers");
                         return count ? format(*count, Unit::count) : "";
                       }};
  return table_of(
      "Stages", stages,
      {names("Stage"), share("Load", "load_percent"), unless_all(workers, stages, "1"),
       share("Working", "working_percent"), share("Starved", "starved_percent"),
       share("Blocked", "blocked_percent"), unless_all(share("Idle", "idle_percent"), stages, "0%"),
       share("Pressure", "pressure_percent")});
}

Table work_table(const Run& run) {
  const Parts stages = parts_of(run, "stages");
  const Column pool{"Runs on",
                    [](const Fields& stage) { return std::string{text_at(stage, "pool")}; },
                    Table::Content::text};
  return table_of("Working time", stages,
                  {names("Stage"), share("On CPU", "on_cpu_percent"),
                   share("Core wait", "core_wait_percent"), share("Off CPU", "off_cpu_percent"),
                   unless_all(share("Spinning", "spinning_percent"), stages, "0%"),
                   figure("CPU time", "cpu_seconds", Unit::seconds),
                   share("Of all CPU", "cpu_share_percent"), pool});
}

Table item_table(const Run& run) {
  const auto time = [](std::string heading, const char* key) {
    return figure(std::move(heading), key, Unit::nanoseconds);
  };
  const Parts stages = parts_of(run, "stages");
  Table table = table_of(
      "Time for an item", stages,
      {names("Stage"), figure("Items", "items", Unit::count), rate(), time("Mean", "item_mean_ns"),
       time("With blocks", "item_with_blocked_ns"), time("Recent", "item_recent_ns"),
       time("p50", "item_p50_ns"), time("p99", "item_p99_ns"), time("Max", "item_max_ns")});
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    if (text_at(*stages[index], "item_times") == "sampled") table.rows[index].mark = "sampled";
  }
  return table;
}

Table channel_table(const Run& run) {
  Parts channels = parts_of(run, "channels");
  std::erase_if(channels, [](const Fields* one) { return number_at(*one, "capacity") == 0.0; });
  const Column capacity{"Capacity",
                        [](const Fields& one) { return amount(one, number_at(one, "capacity")); }};
  const auto rare = [&](std::string heading, const char* key) {
    return unless_all(figure(std::move(heading), key, Unit::count), channels, "0");
  };
  return table_of(
      "Channels", channels,
      {names("Channel"), capacity, fill("Mean", "mean_fill"), fill("Peak", "peak_fill"),
       share("Full", "full_percent"), share("Empty", "empty_percent"),
       figure("Pushes", "pushes", Unit::count), figure("Pops", "pops", Unit::count),
       rare("Drops", "drops"), rare("Overflows", "overflows"),
       metric("Data", "bytes_per_second", [](double bytes) { return format_rate(bytes, "B"); })});
}

Table what_if_table(const Run& run) {
  Parts changes = parts_of(run, "what_if");
  const auto gain = [](const Fields* one) { return number_at(*one, "gain_percent").value_or(0); };
  std::ranges::stable_sort(changes, std::greater{}, gain);
  std::erase_if(changes, [&](const Fields* one) { return gain(one) < 1; });
  const auto subject = [](const Fields& one) {
    return std::string{text_at(one, one.find("channel") != nullptr ? "channel" : "stage")};
  };
  return table_of("What if", changes,
                  {{"If", subject, Table::Content::text},
                   {"Change", change_of, Table::Content::text},
                   {"Gain", [&](const Fields& one) { return fmt::format("+{:.0f}%", gain(&one)); }},
                   {"Throughput", throughput_of},
                   {"Next limit", next_limit_of, Table::Content::text}});
}

Table bottleneck_table(const Run& run) {
  Parts slices = parts_of(run, "timeline");
  std::erase_if(slices, [](const Fields* slice) { return !is_true(*slice, "steady"); });
  const auto name = [](const Fields* slice) { return text_at(*slice, "bottleneck"); };
  slices.erase(std::ranges::unique(slices, {}, name).begin(), slices.end());
  if (slices.size() < 2 || !is_true(fields_at(run.details, "verdict"), "moved")) slices.clear();
  const auto start = [](const Fields& slice) {
    const double seconds = number_at(slice, "start_seconds").value_or(0);
    return seconds == 0 ? "the start" : format(seconds, Unit::seconds);
  };
  return table_of("Over time", slices,
                  {{"From", start, Table::Content::text},
                   {"Bottleneck", [&](const Fields& slice) { return std::string{name(&slice)}; },
                    Table::Content::text}});
}

}  // namespace weir::report

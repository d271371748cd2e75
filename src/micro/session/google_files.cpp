#include "micro/session/google_formats.hpp"

#include <set>

#include <fmt/format.h>

#include "micro/kind/keys.hpp"
#include "report/csv_field.hpp"
#include "report/one_line.hpp"

namespace weir::micro {
namespace {

void add_figures(Fields& entry, const GoogleRow& row) {
  if (row.kind == GoogleRow::Kind::rms) {
    entry["rms"] = row.cpu_time;
    return;
  }
  if (row.kind == GoogleRow::Kind::big_o) {
    entry["cpu_coefficient"] = row.cpu_time;
    entry["real_coefficient"] = row.real_time;
    entry["big_o"] = row.big_o;
  } else {
    // A row with an error has zeros, as compare.py stops at one that lacks these keys.
    entry["iterations"] = row.iterations;
    entry["real_time"] = row.real_time;
    entry["cpu_time"] = row.cpu_time;
  }
  entry["time_unit"] = name_of(row.time_unit);
}

Fields entry_of(const GoogleRow& row) {
  const bool is_aggregate = row.kind != GoogleRow::Kind::repetition;
  Fields entry{{"name", row.name()},
               {"family_index", row.family_index},
               {"per_family_instance_index", row.per_family_instance_index},
               {"run_name", row.run_name},
               {"run_type", is_aggregate ? "aggregate" : "iteration"},
               {"repetitions", row.repetitions}};
  if (!is_aggregate) entry["repetition_index"] = row.repetition_index;
  entry["threads"] = row.threads;
  if (is_aggregate) {
    entry["aggregate_name"] = row.aggregate_name;
    entry["aggregate_unit"] =
        row.is_percentage || row.kind == GoogleRow::Kind::rms ? "percentage" : "time";
  }
  if (row.error || row.skipped) {
    entry[row.error ? "error_occurred" : "skipped"] = true;
    entry[row.error ? "error_message" : "skip_message"] =
        row.error ? row.error.value() : row.skipped.value_or("");
  }
  add_figures(entry, row);
  if (!row.label.empty()) entry["label"] = row.label;
  if (!row.notes.empty()) entry["weir_notes"] = row.notes;
  for (const GoogleRow::Counter& counter : row.counters) {
    std::string key = json::valid_utf8(counter.name);
    while (entry.find(key) != nullptr) key.insert(0, "counter_");
    entry[key] = counter.value;
  }
  return entry;
}

std::string in_quotes(std::string_view text) { return report::csv_field(text, true); }

std::string counter_field(const GoogleRow& row, std::string_view name) {
  const std::optional<double> value = row.counter(name);
  return value ? fmt::to_string(*value) : "";
}

/// From "iterations" to "error_message".
std::string csv_figures(const GoogleRow& row) {
  if (row.error) return ",,,,,,,true," + in_quotes(*row.error);
  if (row.skipped) return ",,,,,,,false," + in_quotes(*row.skipped);
  std::string_view unit = name_of(row.time_unit);
  if (row.kind == GoogleRow::Kind::rms || row.is_percentage) unit = "";
  if (row.kind == GoogleRow::Kind::big_o) unit = row.big_o;
  return fmt::format("{},{},{},{},{},{},{},,", row.is_fit() ? "" : std::to_string(row.iterations),
                     row.real_time, row.cpu_time, unit, counter_field(row, micro_kind().byte_rate),
                     counter_field(row, micro_kind().item_rate),
                     row.label.empty() ? "" : in_quotes(row.label));
}

std::string document(Fields top, List entries) {
  top["benchmarks"] = std::move(entries);
  return json::write(std::move(top), 2) + '\n';
}

}  // namespace

std::string to_google_json(const Fields& context, std::span<const GoogleRow> rows) {
  List entries;
  for (const GoogleRow& row : rows) entries.emplace_back(entry_of(row));
  return document({{"context", context}}, std::move(entries));
}

std::string to_google_csv(std::span<const GoogleRow> rows) {
  std::set<std::string_view> counters;
  for (const GoogleRow& row : rows) {
    for (const GoogleRow::Counter& counter : row.counters) counters.insert(counter.name);
  }
  counters.erase(micro_kind().byte_rate);
  counters.erase(micro_kind().item_rate);
  std::string csv =
      "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
      "error_occurred,error_message";
  for (const std::string_view name : counters) csv += ',' + in_quotes(name);
  for (const GoogleRow& row : rows) {
    csv += '\n' + in_quotes(row.name()) + ',' + csv_figures(row);
    for (const std::string_view name : counters) csv += ',' + counter_field(row, name);
  }
  return csv + '\n';
}

std::string list_names(std::span<const GoogleRow> rows, Format format) {
  if (format == Format::json) {
    List entries;
    for (const GoogleRow& row : rows) entries.emplace_back(Fields{{"name", row.run_name}});
    return document({}, std::move(entries));
  }
  std::string text = format == Format::csv ? "name\n" : "";
  for (const GoogleRow& row : rows) {
    text +=
        (format == Format::csv ? in_quotes(row.run_name) : report::one_line(row.run_name)) + '\n';
  }
  return text;
}

}  // namespace weir::micro

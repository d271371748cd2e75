#include "report/document.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/node.hpp"

namespace weir::report {
namespace {

/// Years of round trips, and few enough that sums of histograms stay exact.
constexpr std::uint64_t most_counted = std::uint64_t{1} << 48;

/// Any other key of a run is one of its details.
constexpr std::array<std::string_view, 12> run_keys{
    "kind",       "name",    "status", "notes",  "repeat",  "process_id",
    "parameters", "metrics", "absent", "better", "samples", "distributions"};

bool is_detail(std::string_view key) { return std::ranges::find(run_keys, key) == run_keys.end(); }

template <class T, class Convert>
Fields convert_each(const Keyed<T>& items, Convert convert) {
  Fields fields;
  for (const auto& [key, item] : items) fields[key] = convert(item);
  return fields;
}

Value store_distribution(const Distribution& distribution) {
  const Histogram& histogram = distribution.histogram;
  List values;
  List counts;
  for (const auto& [value, count] : histogram.buckets()) {
    values.emplace_back(value);
    counts.emplace_back(count);
  }
  Fields stored{{"scale", distribution.scale}};
  if (histogram.count() > 0) {
    stored["min"] = histogram.min();
    stored["max"] = histogram.max();
  }
  stored["values"] = std::move(values);
  stored["counts"] = std::move(counts);
  return stored;
}

Distribution load_distribution(const Fields& stored) {
  Distribution distribution{.scale = stored.at("scale").number()};
  const List& values = stored.at("values").list();
  const List& counts = stored.at("counts").list();
  if (values.size() != counts.size()) throw InputError("values and counts differ in length");
  for (std::size_t index = 0; index < values.size(); ++index) {
    std::int64_t count = counts[index].integer();
    if (count < 1) throw InputError("a histogram's count is below 1");
    if (static_cast<std::uint64_t>(count) > most_counted - distribution.histogram.count()) {
      throw InputError("a histogram's counts add up to more than 2^48");
    }
    const auto record_extreme = [&](std::string_view key) {
      distribution.histogram.record(stored.at(key).integer());
      --count;
    };
    if (index == 0) record_extreme("min");
    if (index + 1 == values.size() && count > 0) record_extreme("max");
    distribution.histogram.record(values[index].integer(), static_cast<std::uint64_t>(count));
  }
  return distribution;
}

template <class Enum>
Enum load_choice(const Value& value, std::initializer_list<Enum> choices) {
  for (const Enum choice : choices) {
    if (to_string(choice) == value.text()) return choice;
  }
  throw InputError(fmt::format("\"{}\" is not a known choice", value.text()));
}

const Fields& optional_object(const Fields& parent, std::string_view key) {
  return parent.find(key) != nullptr ? read_at(parent, key, &Value::fields) : Node{}.fields();
}

}  // namespace

Status load_status(const Fields& run) {
  return load_choice(run.at("status"), {Status::valid, Status::invalid, Status::failed});
}

Run load_run(const Fields& stored) {
  Run run{.kind = read_at(stored, "kind", &Value::text),
          .name = read_at(stored, "name", &Value::text)};
  run.status = load_status(stored);
  for (const Value& note : read_at(stored, "notes", &Value::list)) run.notes.push_back(note.text());
  if (stored.find("repeat")) run.repeat = read_at(stored, "repeat", &Value::integer);
  if (const Value* process = stored.find("process_id")) run.process_id = process->integer();
  run.parameters = read_at(stored, "parameters", &Value::fields);
  const Fields& ways = optional_object(stored, "better");
  const Fields& metrics = read_at(stored, "metrics", &Value::fields);
  for (const auto& [key, number] : metrics) {
    if (!Node{number}.number()) {
      throw InputError(fmt::format("the metric \"{}\" is not a number", key));
    }
    const Value* way = ways.find(key);
    run.metrics.set(
        key, number,
        way != nullptr ? load_choice(*way, {Better::higher, Better::lower}) : Better::neither);
  }
  for (const auto& [key, reason] : optional_object(stored, "absent")) {
    run.metrics.set_absent(key, reason.text());
  }
  for (const auto& [key, list] : optional_object(stored, "samples")) {
    std::vector<double>& samples = run.samples[key];
    for (const Value& sample : list.list()) samples.push_back(sample.number());
  }
  for (const auto& [key, distribution] : optional_object(stored, "distributions")) {
    run.distributions[key] = load_distribution(distribution.fields());
  }
  for (const auto& [key, value] : stored) {
    if (is_detail(key)) run.details[key] = value;
  }
  return run;
}

Value store_run(const Run& run) {
  Fields stored{{"kind", run.kind},
                {"name", run.name},
                {"status", to_string(run.status)},
                {"notes", List(run.notes.begin(), run.notes.end())},
                {"repeat", run.repeat},
                {"process_id", run.process_id},
                {"parameters", run.parameters},
                {"metrics", run.metrics.values()}};
  stored["absent"] = convert_each(run.metrics.absent(), [](const std::string& why) { return why; });
  stored["better"] = convert_each(run.metrics.better(), [](Better way) { return to_string(way); });
  for (const auto& [key, value] : run.details) {
    if (!is_detail(key))
      throw InputError(fmt::format("a run's detail cannot be named \"{}\"", key));
    stored[key] = value;
  }
  stored["samples"] = convert_each(
      run.samples, [](const std::vector<double>& all) { return List(all.begin(), all.end()); });
  stored["distributions"] = convert_each(run.distributions, store_distribution);
  return stored;
}

}  // namespace weir::report

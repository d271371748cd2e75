// The result document: runs to and from the JSON that docs/results.md describes.

#include "report/document.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "fleet/kind/document.hpp"
#include "report/lookup.hpp"

namespace weir {
namespace {

using report::schema_version;

/// Years of round trips, and few enough that sums of histograms stay exact.
constexpr std::uint64_t most_counted = std::uint64_t{1} << 48;

/// Any other key of a run is one of its details.
constexpr std::array<std::string_view, 12> run_keys{
    "kind",       "name",    "status", "notes",  "repeat",  "process_id",
    "parameters", "metrics", "absent", "better", "samples", "distributions"};
constexpr std::array<std::string_view, 2> observation_keys{"samples", "distributions"};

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

Status load_status(const Fields& run) {
  return load_choice(run.at("status"), {Status::valid, Status::invalid, Status::failed});
}

const Fields& optional_object(const Fields& parent, std::string_view key) {
  static const Fields none;
  const Value* found = parent.find(key);
  return found != nullptr ? found->fields() : none;
}

/// Puts the key in front of an error about its value.
template <class Read>
decltype(auto) read_at(const Fields& parent, std::string_view key, Read read) {
  const Value& value = parent.at(key);
  try {
    return std::invoke(read, value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("\"{}\": {}", key, error.what()));
  }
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
    if (!report::number_at(metrics, key)) {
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

void check_version(const Fields& document) {
  if (const auto found = read_at(document, "schema_version", &Value::integer);
      found != schema_version) {
    throw InputError(fmt::format("the result is of format version {}, and this Weir reads {}",
                                 found, schema_version));
  }
}

}  // namespace

Value report::store_run(const Run& run) {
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

std::string to_json(const Result& result) {
  if (std::ranges::any_of(result.runs, report::is_abridged_fleet)) {
    std::string text;
    report::write_fleet_document(result, [&](std::string_view piece) { text += piece; });
    return text;
  }
  List runs;
  for (const Run& run : result.runs) runs.push_back(report::store_run(run));
  Fields document{{"schema_version", schema_version}, {"environment", result.environment}};
  document["runs"] = std::move(runs);
  return json::write(std::move(document), 2) + '\n';
}

json::ReadOptions report::RunCollector::options(Keep keep) {
  json::ReadOptions options{.streamed_list = "runs", .may_be_large = announces_fleet};
  options.take = [this](const Value& run, const Fields& before) {
    if (taken_++ == 0 && before.find("schema_version") != nullptr) check_version(before);
    try {
      take(run.fields());
    } catch (const InputError& error) {
      throw InputError(fmt::format("run {}: {}", taken_, error.what()));
    }
  };
  // Its job may have died while it added a round.
  options.may_end_early = [this] { return !runs_.empty() && is_unfinished_fleet(runs_.front()); };
  if (keep == Keep::figures) options.skipped_keys = observation_keys;
  options.is_exempt = [](const Fields& run) { return text_at(run, "kind") == "micro"; };
  return options;
}

void report::RunCollector::take(const Fields& stored) {
  if (const auto* pair = find_as<Fields>(stored, "pair"); pair != nullptr && pairs_) {
    const List& notes = read_at(stored, "notes", &Value::list);
    return pairs_->add(*pair, load_status(stored),
                       notes.empty() ? std::string_view{} : notes.front().text(),
                       read_at(stored, "metrics", &Value::fields));
  }
  end_fleet();
  runs_.push_back(load_run(stored));
  if (is_abridged_fleet(runs_.back())) pairs_.emplace(runs_.back());
}

void report::RunCollector::end_fleet() {
  if (pairs_) pairs_->fold_into(runs_.back());
  pairs_.reset();
}

Result report::RunCollector::finish(const Value& rest) {
  end_fleet();
  const Fields& document = rest.fields();
  check_version(document);
  static_cast<void>(read_at(document, "runs", &Value::list));
  // Here the error can still name the file. Folded pairs were checked as they came.
  for (std::span<const Run> runs = runs_; !runs.empty(); runs = runs.subspan(1)) {
    if (runs.front().kind == fleet_kind && !is_abridged_fleet(runs.front())) {
      static_cast<void>(pairs_of(runs));
    }
  }
  return {read_at(document, "environment", &Value::fields), std::move(runs_)};
}

Result from_json(std::string_view text) {
  report::RunCollector runs;
  return runs.finish(json::read(text, runs.options(Keep::everything)));
}

}  // namespace weir

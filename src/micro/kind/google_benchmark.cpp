#include "micro/kind/google_benchmark.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/report.hpp>

#include "core/namesakes.hpp"
#include "micro/kind/keys.hpp"
#include "report/document.hpp"
#include "report/json.hpp"
#include "report/planned_runs.hpp"

namespace weir {
namespace report {
namespace {

using micro::micro_kind;

/// The numbers of an entry that are not counters.
constexpr std::array<std::string_view, 8> known_numbers{"family_index", "per_family_instance_index",
                                                        "repetitions",  "repetition_index",
                                                        "threads",      "iterations",
                                                        "real_time",    "cpu_time"};

bool is_aggregate(const Fields& entry) { return Node{entry}["run_type"].string() == "aggregate"; }

const std::string& entry_name(const Fields& entry) {
  return read_at(entry, entry.find("run_name") != nullptr ? "run_name" : "name", &Value::text);
}

/// What brings a case on several threads to the meanings of 1.9.5, which are Weir's too: a time is
/// one thread's, and a rate is that of them all.
struct ThreadFactors {
  double real_time = 1;
  double cpu_time = 1;
  double rate = 1;
};

/// `library` is the context's "library_version", which came with 1.8.4.
ThreadFactors factors_for(const Fields& entry, std::string_view library) {
  const double threads = Node{entry}["threads"].number().value_or(1);
  if (threads <= 1) return {};
  if (library.starts_with('v')) library.remove_prefix(1);
  const auto is_timed_by = [&](const char* part) {
    return entry_name(entry).find(part) != std::string::npos;
  };
  if (library.empty() || library.starts_with("1.8.")) {
    // It divided every time but a thread's CPU time by the threads, before it took the rates.
    const bool of_process = is_timed_by("/process_time/");
    const bool divided = of_process || is_timed_by("/real_time/") || is_timed_by("/manual_time/");
    return {threads, of_process ? threads : 1, divided ? 1 : threads};
  }
  const std::string_view release = library.substr(0, library.find('-'));
  return {.rate = release.size() == 5 && release >= "1.9.0" && release < "1.9.5" ? threads : 1};
}

void add_metrics(Metrics& metrics, const Fields& entry, const ThreadFactors& factors) {
  const micro::MicroKind& kind = micro_kind();
  // An aggregate's "iterations" is the number of repetitions.
  if (!is_aggregate(entry)) metrics.set(kind.iterations, entry.at("iterations"));
  const Value* unit = entry.find("time_unit");
  const Nanoseconds scale{unit != nullptr ? nanoseconds_in(unit->text()) : 1};
  kind.real_time.set(metrics,
                     read_at(entry, "real_time", &Value::number) * scale * factors.real_time);
  kind.cpu_time.set(metrics, read_at(entry, "cpu_time", &Value::number) * scale * factors.cpu_time);
  for (const auto& [key, value] : entry) {
    // One that is not finite becomes absent.
    const bool is_number = Node{value}.integer() || std::holds_alternative<double>(value.data());
    if (!is_number || std::ranges::count(known_numbers, key) > 0) continue;
    const bool is_rate = key == kind.item_rate.name || key == kind.byte_rate.name;
    const bool is_taken = key == kind.real_time.name || key == kind.cpu_time.name;
    metrics.set(is_taken ? "counter_" + key : key,
                is_rate && factors.rate != 1 ? Value{value.number() * factors.rate} : value,
                is_rate ? Better::higher : Better::neither);
  }
}

Run load_entry(const Fields& entry, std::string_view library) {
  const micro::MicroKind& kind = micro_kind();
  Run run = micro::micro_run(entry_name(entry));
  if (entry.find("repetition_index"))
    run.repeat = read_at(entry, "repetition_index", &Value::integer);
  if (const Value* threads = entry.find("threads")) kind.threads.set(run, *threads);
  if (const Value* label = entry.find("label")) run.details[kind.label] = *label;
  if (Node{entry}["error_occurred"].is_true()) {
    run.status = Status::failed;
    run.notes.push_back(
        fmt::format("It reported an error: {}", Node{entry}["error_message"].string()));
  } else if (Node{entry}["skipped"].is_true()) {
    run.status = Status::failed;
    kind.google_benchmark.set(run, {{kind.google.skipped.name, true}});
    run.notes.push_back(fmt::format("It was skipped: {}", Node{entry}["skip_message"].string()));
  } else {
    const ThreadFactors factors = factors_for(entry, library);
    add_metrics(run.metrics, entry, factors);
    if (factors.real_time != 1 || factors.rate != 1) {
      run.notes.emplace_back(
          "Its figures are converted to Google Benchmark 1.9.5's meanings for threads: the time of "
          "one thread, and the items and bytes of all.");
    }
    if (!Node{entry}["weir_notes"].string().empty())
      run.notes.emplace_back(Node{entry}["weir_notes"].string());
  }
  if (is_aggregate(entry)) {
    run.notes.emplace_back("The file holds only the mean of the repetitions, so no interval.");
  }
  return run;
}

}  // namespace

double nanoseconds_in(std::string_view unit) {
  if (unit == "ns") return 1;
  if (unit == "us") return 1e3;
  if (unit == "ms") return 1e6;
  if (unit == "s") return 1e9;
  throw InputError(fmt::format("the time unit \"{}\" is not ns, us, ms or s", unit));
}

void number_namesakes(std::span<Run* const> runs) {
  struct NamesOfProcess {
    Namesakes given;
    /// By the stored name.
    std::map<std::string, const Run*> latest;
  };
  std::map<std::pair<std::string_view, std::int64_t>, NamesOfProcess> processes;
  for (Run* run : runs) {
    if (!micro_kind().has(*run) || is_planned(*run)) continue;
    auto& [given, latest] = processes[{shared_details().file.of(*run), run->process_id}];
    const Run* before = std::exchange(latest[run->name], run);
    const bool goes_on = before != nullptr && run->repeat > before->repeat;
    run->name = goes_on ? before->name : given.unique(run->name);
  }
}

Result load_google_benchmark(const Fields& document) {
  Result result;
  const Node context = Node{document}["context"];
  result.environment["google_benchmark"] = context.fields();
  const List& entries = document.at("benchmarks").list();
  result.runs.reserve(entries.size());
  // With random interleaving the cases come in another order each time, but keep their indexes.
  using Index = std::pair<std::int64_t, std::int64_t>;
  std::multimap<Index, Run*> by_index;
  // Aggregates follow their repetitions. The mean stands in where those were left out.
  std::set<std::pair<std::string_view, Index>> has_repetitions;
  for (const Value& stored : entries) {
    try {
      const Fields& entry = stored.fields();
      const Index index{Node{entry}["family_index"].integer().value_or(0),
                        Node{entry}["per_family_instance_index"].integer().value_or(0)};
      if (!is_aggregate(entry)) {
        has_repetitions.emplace(entry_name(entry), index);
      } else if (Node{entry}["aggregate_name"].string() != "mean" ||
                 has_repetitions.contains({entry_name(entry), index})) {
        continue;
      }
      result.runs.push_back(load_entry(entry, context["library_version"].string()));
      by_index.emplace(index, &result.runs.back());
    } catch (const InputError& error) {
      throw InputError(fmt::format("benchmark {}: {}", &stored - entries.data() + 1, error.what()));
    }
  }
  std::vector<Run*> as_registered;
  for (const auto& [index, run] : by_index) as_registered.push_back(run);
  number_namesakes(as_registered);
  return result;
}

}  // namespace report

Result from_google_benchmark(std::string_view text) {
  return report::load_google_benchmark(json::read(text, {.allow_non_finite = true}).fields());
}

}  // namespace weir

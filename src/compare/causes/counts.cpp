#include "compare/causes/counts.hpp"

#include <algorithm>
#include <set>

#include "compare/layout/tracer.hpp"

namespace weir::compare::causes {
namespace {

/// Puts breakpoints on some functions, and on the allocator.
class CountedPlaces {
 public:
  explicit CountedPlaces(std::span<const std::optional<FunctionPlace>> functions)
      : functions_(functions) {}

  layout::Breakpoints operator()(const std::string& path) try {
    const auto [entry, is_new] = modules_.try_emplace(path, path);
    Module& module = entry->second;
    if (is_new) add_places(path, module);
    return {&module.image, module.places};
  } catch (const layout::CannotTell&) {
    return {};
  }

  [[nodiscard]] bool has(const std::optional<FunctionPlace>& place) const {
    return place && modules_.contains(place->file);
  }

  /// In the first module that has a malloc(), which is the one that the loader chooses.
  std::vector<FunctionPlace> allocator;

 private:
  struct Module {
    explicit Module(const std::string& path) : image(path) {}

    layout::ElfImage image;
    std::vector<layout::ImageAddress> places;
  };

  void add_places(const std::string& path, Module& module) {
    std::set<layout::ImageAddress> places;
    if (allocator.empty()) {
      for (const char* name : {"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign"}) {
        const auto found = module.image.exports.find(name);
        if (found == module.image.exports.end()) break;
        allocator.push_back({path, found->second});
        places.insert(found->second);
      }
    }
    for (const std::optional<FunctionPlace>& place : functions_) {
      if (place && place->file == path) places.insert(place->start);
    }
    module.places.assign(places.begin(), places.end());
  }

  std::span<const std::optional<FunctionPlace>> functions_;
  std::map<std::string, Module> modules_;
};

struct CountedRun {
  /// Another thread can pass a breakpoint while it is lifted.
  [[nodiscard]] std::optional<double> hits_on(const FunctionPlace& place) const {
    if (trace.has_threads) return std::nullopt;
    const auto hits = trace.hits.find(place.file);
    const auto count = hits == trace.hits.end() ? 0 : std::ranges::count(hits->second, place.start);
    if (std::cmp_greater_equal(count, layout::most_counted)) return std::nullopt;
    return static_cast<double>(count);
  }

  layout::CaseTrace trace;
  double iterations = 0;
  double page_faults = 0;
};

}  // namespace

IterationCounts count_iteration(google::BenchmarkProgram& program, const google::CaseName& name,
                                std::uint64_t iterations, bool by_repetitions,
                                std::span<const std::optional<FunctionPlace>> functions) {
  CountedPlaces places{functions};
  const auto run = [&](std::uint64_t count) {
    const google::RunSize size = by_repetitions ? google::RunSize{.repetitions = count}
                                                : google::RunSize{.iterations = count};
    layout::TracedProcess traced(program.order(name, size, std::nullopt), std::ref(places),
                                 layout::Hits::all);
    const host::ProcessResult& ended = traced.process().wait();
    CountedRun counted{traced.finish(), 0, static_cast<double>(ended.usage.page_faults)};
    if (!counted.trace.failure.empty()) return counted;
    const google::ProcessTimes times = program.read(name, ended);
    counted.iterations = times.iterations.value_or(0) * static_cast<double>(times.cpu_ns.size());
    return counted;
  };
  IterationCounts counts{.calls = std::vector<std::optional<double>>(functions.size())};
  const CountedRun few = run(1);
  // A case that fixes its own length would take long under the tracer.
  if (few.iterations != 1) return counts;
  const CountedRun many = run(1 + iterations);
  if (many.iterations != static_cast<double>(1 + iterations)) return counts;
  counts.iterations = static_cast<double>(iterations);

  const auto calls_of = [&](std::span<const FunctionPlace> some) -> std::optional<double> {
    double sum = 0;
    for (const FunctionPlace& place : some) {
      const Both<std::optional<double>> hits{few.hits_on(place), many.hits_on(place)};
      if (!hits[0] || !hits[1]) return std::nullopt;
      sum += *hits[1] - *hits[0];
    }
    return sum / counts.iterations;
  };
  for (std::size_t at = 0; at < functions.size(); ++at) {
    const std::optional<FunctionPlace>& place = functions[at];
    if (place && places.has(place)) counts.calls[at] = calls_of({&*place, 1});
  }
  if (!places.allocator.empty()) counts.allocations = calls_of(places.allocator);
  if (many.trace.system_calls < layout::most_counted) {
    counts.system_calls = (static_cast<double>(many.trace.system_calls) -
                           static_cast<double>(few.trace.system_calls)) /
                          counts.iterations;
  }
  counts.page_faults = (many.page_faults - few.page_faults) / counts.iterations;
  return counts;
}

}  // namespace weir::compare::causes

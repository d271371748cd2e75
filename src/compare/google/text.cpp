#include "compare/google/program.hpp"

#include <algorithm>

#include "micro/kind/google_benchmark.hpp"
#include "micro/kind/keys.hpp"

namespace weir::compare::google {

std::optional<std::vector<std::string>> listed_names(std::string_view listing,
                                                     std::string_view empty_listing) {
  const std::size_t filter = empty_listing.find(matches_nothing);
  if (filter == std::string_view::npos) return std::nullopt;
  // The suite may have printed the filter too, before the library did.
  std::size_t complaint = empty_listing.find("Failed to match any");
  if (complaint == std::string_view::npos) complaint = empty_listing.rfind('\n', filter) + 1;
  const std::string_view before = empty_listing.substr(0, complaint);
  const std::string_view from = empty_listing.substr(complaint);

  // Lines are counted, not compared: they may hold a time or a process id.
  std::vector<std::string> lines;
  for (std::size_t end = 0; (end = listing.find('\n')) != std::string_view::npos;) {
    lines.emplace_back(listing.substr(0, end));
    listing.remove_prefix(end + 1);
  }
  const std::ptrdiff_t leading = std::ranges::count(before, '\n');
  const std::ptrdiff_t trailing = std::max<std::ptrdiff_t>(std::ranges::count(from, '\n') - 1, 0);
  if (leading + trailing >= std::ssize(lines)) return std::vector<std::string>{};
  std::vector<std::string> names(lines.begin() + leading, lines.end() - trailing);
  const std::string_view unended = before.substr(before.rfind('\n') + 1);
  if (names.front().starts_with(unended)) names.front().erase(0, unended.size());
  // With no cases at all, the complaint comes again.
  if (names.front().starts_with(from.substr(0, 8)) && names.front().ends_with('.')) names.clear();
  return names;
}

ProcessTimes times_in(const Fields& document, const CaseName& wanted) {
  std::vector<std::pair<std::optional<double>, std::optional<double>>> instances;
  List entries;
  for (const Value& stored : document.at("benchmarks").list()) {
    const Node entry{stored.fields()};
    if (entry["run_name"].string() != wanted.name) continue;
    const std::pair instance{entry["family_index"].number(),
                             entry["per_family_instance_index"].number()};
    if (instances.empty() || instances.back() != instance) instances.push_back(instance);
    if (instances.size() == wanted.namesakes + 1) entries.push_back(stored);
  }
  const micro::MicroKind& keys = micro::micro_kind();
  ProcessTimes reading;
  const Fields own{{"context", Node{document}["context"].fields()},
                   {"benchmarks", std::move(entries)}};
  for (const Run& run : report::load_google_benchmark(own).runs) {
    if (run.status == Status::failed) {
      throw Unmeasured{
          micro::is_skipped(run) ? PairResult::Outcome::skipped : PairResult::Outcome::failed,
          run.notes.front()};
    }
    reading.real_ns.push_back(run.metrics.values().at(keys.real_time).number());
    reading.cpu_ns.push_back(run.metrics.values().at(keys.cpu_time).number());
    reading.iterations = keys.iterations.of(run);
    reading.last = run;
  }
  if (reading.cpu_ns.empty()) throw InputError("the case is not among its results");
  return reading;
}

}  // namespace weir::compare::google

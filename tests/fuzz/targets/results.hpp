/// Stored results and Google Benchmark's JSON: whatever loads is stored again, shown in every form,
/// and compared. A second file is the other side of the report and of the comparison.
#pragma once

#include <vector>

#include <weir/compare.hpp>
#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "memory_file.hpp"
#include "oracle.hpp"
#include "report/json.hpp"

namespace weir::fuzz::results {

inline constexpr unsigned structured_eighths = 7;

inline void check_round_trip(const Result& result) {
  const std::string stored = to_json(result);
  const std::string again = to_json(from_json(stored));
  // A NaN is stored as null, and a list of nulls is laid out otherwise than one of numbers.
  expect(again == stored || json::write(json::read(again)) == json::write(json::read(stored)),
         "a stored result reads back the same");
}

inline void check_histograms(const Run& run) {
  for (const auto& [key, distribution] : run.distributions) {
    const Histogram& histogram = distribution.histogram;
    if (histogram.count() == 0) continue;
    const std::int64_t median = histogram.percentile(50);
    expect(histogram.min() <= median && median <= histogram.percentile(99) &&
               histogram.percentile(99) <= histogram.max(),
           "percentiles ascend");
  }
  accepts([&] { to_hgrm(run); });
}

inline void check_csv(std::string_view text) {
  std::vector<std::size_t> commas{0};
  bool quoted = false;
  for (const char byte : text) {
    quoted = quoted != (byte == '"');
    if (!quoted && byte == ',') ++commas.back();
    if (!quoted && byte == '\n') commas.push_back(0);
  }
  commas.pop_back();
  expect(!quoted && std::ranges::count(commas, commas.front()) == std::ssize(commas),
         "each row of a CSV file has every column");
}

inline void check_reports(std::span<const NamedResult> inputs) {
  const std::string markdown = to_markdown(inputs);
  expect_harmless(markdown, "Markdown");
  expect(json::valid_utf8(markdown) == markdown, "Markdown is UTF-8");
  check_csv(to_csv(inputs));
  expect(to_html(inputs).find("<injected") == std::string::npos, "text stays text in a page");
}

/// The console's views are of runs just taken, so they may refuse one that lacks a key.
inline void check_console(const Result& result) {
  accepts([&] {
    expect_harmless(to_console(result, {.list_unsorted = true, .list_sorted = true}),
                    "the console");
  });
  accepts([&] { expect_harmless(to_key_values(result), "a line of keys and values"); });
  expect_harmless(describe_environment(result.environment), "the environment");
}

inline void check_comparison(const NamedResult& before, const NamedResult& after, bool anonymous) {
  NamedResult compared{"compared"};
  const auto compare = [&] {
    compared.result = compare_results(before, after, {.anonymous = anonymous});
  };
  if (!accepts(compare)) return;
  expect_harmless(to_console(compared.result), "a comparison");
  passes_gate(compared.result);
  if (&before != &after) return;
  for (const Run& run : compared.result.runs) {
    const auto* verdict = run.details.find("verdict");
    expect(verdict == nullptr || (verdict->text() != "slower" && verdict->text() != "faster"),
           "a result does not differ from itself");
  }
}

inline void run(std::string_view input) {
  const bool is_odd = input.size() % 2 == 1;
  std::vector<NamedResult> inputs;
  for (const char* label : {"old", "new"}) {
    const MemoryFile file(take_until(input, next_file));
    const Keep keep = inputs.empty() ? Keep::everything : Keep::figures;
    if (!accepts([&] { inputs.push_back({label, load_result(file.path(), keep)}); })) return;
    if (input.empty()) break;
  }
  const Result& result = inputs.front().result;
  check_round_trip(result);
  for (const Run& run : result.runs) check_histograms(run);
  check_console(result);
  check_reports(inputs);
  check_comparison(inputs.front(), inputs.back(), is_odd);
}

}  // namespace weir::fuzz::results

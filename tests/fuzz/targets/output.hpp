/// What other programs print: a benchmark in a sweep, Google Benchmark's listing and times,
/// `perf stat`, and the orders and answers of a paired suite.
#pragma once

#include <cmath>
#include <vector>

#include <weir/report.hpp>

#include "compare/google/program.hpp"
#include "micro/counters/perf_stat.hpp"
#include "micro/paired/orders.hpp"
#include "oracle.hpp"
#include "report/json.hpp"
#include "sweep/program_output.hpp"

namespace weir::fuzz::output {

inline constexpr unsigned structured_eighths = 4;

inline void check_paired(const Run& run) {
  if (run.details.find("paired") == nullptr) return;
  const auto stored = [](Run one) { return to_json({{}, {std::move(one)}}); };
  if (micro::SideOrder order; accepts([&] { order = micro::to_order(run); })) {
    expect(order.leader < 2 && order.method <= micro::Method::whole, "an order can be obeyed");
    const Run sent = to_run(order);
    expect(stored(to_run(micro::to_order(sent))) == stored(sent), "an order reads back the same");
  }
  if (micro::SideAnswer answer; accepts([&] { answer = micro::to_answer(run); })) {
    const Run sent = to_run(answer);
    expect(stored(to_run(micro::to_answer(sent))) == stored(sent), "an answer reads back the same");
  }
}

inline void check_figures(std::string_view text) {
  Result result;
  if (!accepts([&] { result.runs = sweep::read_program_output(text); })) return;
  expect(!result.runs.empty(), "output that is accepted has a run");
  const std::string stored = to_json(result);
  expect(from_json(stored).runs.size() == result.runs.size(), "its runs can be stored");
  for (const Run& run : result.runs) check_paired(run);
  if (text.find('{') != std::string_view::npos) return;
  std::string with_returns;
  for (const char byte : text) with_returns += byte == '\n' ? "\r\n" : std::string(1, byte);
  expect(to_json({{}, sweep::read_program_output(with_returns)}) == stored,
         "the kind of line end makes no difference");
}

inline void check_times(std::string_view text) try {
  accepts([&] {
    const Value document = json::read(text, {.allow_non_finite = true});
    const auto reading = compare::google::times_in(document.fields(), {"BM_a", text.size() % 2});
    expect(!reading.cpu_ns.empty() && reading.cpu_ns.size() == reading.real_ns.size(),
           "a reading has both times of each repetition");
  });
} catch (const compare::google::Unmeasured& failure) {
  expect(!failure.note.empty(), "a case that gives no figures says why");
}

inline void check_listing(std::string_view empty_listing) {
  const std::string_view listing = take_until(empty_listing, next_file);
  const auto names = compare::google::listed_names(listing, empty_listing);
  for (const std::string& name : names.value_or(std::vector<std::string>{})) {
    expect(listing.find(name + '\n') != std::string_view::npos, "each name ends a listed line");
  }
}

inline void check_counts(std::string_view text) {
  for (const micro::PerfCount& count : micro::parse_perf_stat(std::string{text})) {
    expect(count.total.has_value() == count.reason.empty(), "a count has a total or a reason");
  }
}

inline void run(std::string_view input) {
  check_figures(input);
  if (input.starts_with('{')) return check_times(input);
  check_listing(input);
  check_counts(input);
}

}  // namespace weir::fuzz::output

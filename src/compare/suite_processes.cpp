#include "compare/suite_processes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "host/process.hpp"
#include "host/process_ending.hpp"
#include "micro/paired/pair_board.hpp"

namespace weir::compare {
namespace {

using micro::PairBoard;
using std::chrono::steady_clock;

/// For a program to end by itself, once it has answered.
constexpr Seconds time_to_exit{1};
constexpr Seconds watch_interval{0.1};

host::ProcessOptions to_start(Argv command, const PairBoard& board, std::size_t side,
                              const CompareOptions& options) {
  host::ProcessOptions process{.arguments = std::move(command)};
  process.environment = {fmt::format("{}={} {}", micro::side_variable, micro::board_version, side),
                         // Calibrating its own clock would take longer than the rest of its start.
                         fmt::format("WEIR_TICKS_PER_SECOND={}", Clock::get().ticks_per_second())};
  process.shared_descriptor = board.descriptor();
  process.folder = options.folders.at(side);
  process.output = host::Stdout::discarded;
  process.timeout = options.timeout;
  process.interrupt = options.interrupt;
  return process;
}

std::string describe(const host::ProcessResult& result, const host::ProcessOptions& started) {
  return host::describe_ending(result, started, "--timeout") + host::last_words(result, started);
}

/// Returns the side that ended first.
std::size_t watch(const Both<host::RunningProcess*>& processes, const PairBoard& board,
                  std::size_t orders, Seconds timeout) {
  std::optional<std::size_t> first;
  std::uint64_t pulses = 0;
  auto last_change = steady_clock::now();
  while (!board.has_ended(0) || !board.has_ended(1)) {
    host::RunningProcess::follow(processes, watch_interval);
    const std::uint64_t now = board.state_of(0).pulse + board.state_of(1).pulse;
    if (std::exchange(pulses, now) != now) last_change = steady_clock::now();
    const Seconds still = steady_clock::now() - last_change;
    for (const std::size_t side : {0U, 1U}) {
      const micro::SideState& state = board.state_of(side);
      if (processes.at(side)->has_ended() && !board.has_ended(side)) {
        first = first.value_or(side);
        board.mark_ended(side);
        last_change = steady_clock::now();
      } else if (state.awaited == 0 &&
                 still > (state.answered == orders ? time_to_exit : timeout)) {
        processes.at(side)->stop(host::Ending::timed_out);
      }
    }
  }
  return first.value();
}

}  // namespace

CaseList list_cases(Argv command, std::size_t side, const CompareOptions& options) {
  const PairBoard board = PairBoard::create();
  host::ProcessOptions started = to_start(std::move(command), board, 0, options);
  started.folder = options.folders.at(side);
  // For a Google Benchmark program, which would otherwise run all of its cases.
  started.environment.insert(started.environment.end(),
                             {"BENCHMARK_LIST_TESTS=true", "BENCHMARK_OUT="});
  const host::ProcessResult result = host::run_process(started);
  CaseList list{.is_weir = board.state_of(0).attached};
  const std::optional<std::vector<Run>> listed = board.read(0);
  const bool got_through =
      result.ending == host::Ending::exited ||
      (result.ending == host::Ending::signalled && board.state_of(0).reads_results);
  if (!listed || !got_through) {
    list.error = describe(result, started);
  } else {
    for (const Run& run : *listed) list.names.push_back(run.name);
  }
  return list;
}

SuiteAnswers run_both_suites(const Both<Argv>& commands, std::span<const micro::SideOrder> orders,
                             const CompareOptions& options) {
  const auto start = steady_clock::now();
  const PairBoard board = PairBoard::create();
  std::vector<Run> written;
  for (const micro::SideOrder& order : orders) written.push_back(to_run(order));
  board.write(PairBoard::comparison, std::move(written));

  // The sides keep addresses of their own. With the same ones, in turns this short, each trains the
  // other's branch predictions: 1% more work in a binary search read as 9%.
  Both<host::ProcessOptions> started;
  Both<std::optional<host::RunningProcess>> processes;
  for (const std::size_t side : {orders.front().leader, 1 - orders.front().leader}) {
    started.at(side) = to_start(commands.at(side), board, side, options);
    host::ProcessOptions endless = started.at(side);
    endless.timeout = Seconds::max();
    processes.at(side).emplace(std::move(endless));
  }
  const std::size_t first =
      watch({&processes[0].value(), &processes[1].value()}, board, orders.size(), options.timeout);

  SuiteAnswers replies;
  Both<std::vector<Run>> answers;
  for (const std::size_t side : {0U, 1U}) {
    answers.at(side) = board.read(side).value_or(std::vector<Run>{});
  }
  const std::size_t count = std::min(answers[0].size(), answers[1].size());
  for (std::size_t at = 0; at < count; ++at) {
    replies.answers.push_back(
        {micro::to_answer(std::move(answers[0][at])), micro::to_answer(std::move(answers[1][at]))});
  }
  for (const std::size_t side : {0U, 1U}) {
    const host::ProcessResult& result = processes.at(side).value().wait();
    const bool was_in_it = board.state_of(side).begun > count || (count == 0 && side == first);
    if (was_in_it && answers.at(side).size() == count &&
        result.ending != host::Ending::interrupted) {
      replies.errors.at(side) = describe(result, started.at(side));
    }
  }
  replies.wall_time = steady_clock::now() - start;
  return replies;
}

}  // namespace weir::compare

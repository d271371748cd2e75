#include "micro/session/worker.hpp"

#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include <weir/report.hpp>

#include "core/text.hpp"
#include "host/kernel_file.hpp"
#include "micro/session/streams.hpp"

namespace weir::micro {
namespace {

/// The journal's descriptor. A program that the worker starts may inherit the variable, but has
/// another parent.
std::optional<std::int64_t> take_variable() {
  const char* value = std::getenv(worker_variable);
  if (value == nullptr) return std::nullopt;
  const std::vector<std::string_view> words = split(value);
  const bool is_mine = words.size() == 2 && host::leading_integer(words[0]) == getppid();
  const auto journal = is_mine ? host::leading_integer(words[1]) : std::nullopt;
  unsetenv(worker_variable);
  return journal;
}

SuiteWorker* this_worker = nullptr;

}  // namespace

std::uint64_t mark_of(std::string_view name) { return std::hash<std::string_view>{}(name) | 1; }

SuiteWorker* SuiteWorker::attach() {
  if (const auto journal = take_variable()) adopt(static_cast<int>(*journal));
  return this_worker;
}

void SuiteWorker::adopt(int journal) { this_worker = new SuiteWorker(journal); }

SuiteWorker::SuiteWorker(int journal) : journal_(Descriptor{journal}) {
  for (const int own : {journal, board().streams[0], board().streams[1]}) {
    fcntl(own, F_SETFD, FD_CLOEXEC);
  }
  // Otherwise `top` and `perf` would call it "exe".
  prctl(PR_SET_NAME, board().process_name.data());
  board().attached = true;
  if (has_recalled_all()) unmute();
}

void SuiteWorker::unmute() {
  if (!std::exchange(muted_, false)) return;
  flush_streams();
  const Descriptor output{board().streams[0]};
  const Descriptor errors{board().streams[1]};
  point_streams_at(output.get(), errors.get());
  // stdio chose its buffering when it first wrote, which was not to the terminal.
  if (__fbufsize(stdout) > 1 && isatty(STDOUT_FILENO) == 1) setlinebuf(stdout);
}

std::optional<SuiteWorker::Outcome> SuiteWorker::recall(const Run& blank) {
  const std::optional<CaseJournal::Entry> entry = journal_.read();
  if (entries_ >= board().shown) unmute();
  if (!entry) return std::nullopt;
  ++entries_;
  if (entry->mark != mark_of(blank.name)) {
    unmute();
    throw MeasureError(fmt::format(
        "started again after a crash, the program has other cases than before, from \"{}\" on",
        blank.name));
  }
  if (entry->died == 0) return Outcome{from_json(entry->text).runs, entry->plan};
  Run run = blank;
  run.status = Status::failed;
  run.notes = {entry->text};
  run.process_id = entry->died;
  return Outcome{{std::move(run)}, {}, true};
}

void SuiteWorker::start(const Run& blank, Seconds timeout) {
  // What is still in a buffer would be lost in a crash.
  flush_streams();
  board().timeout_seconds = timeout.count();
  ++board().pulse;
  board().running = mark_of(blank.name);
}

void SuiteWorker::finish(std::vector<Run> runs, const VisitPlan& plan) {
  const CaseJournal::Entry entry{
      .mark = board().running, .plan = plan, .text = to_json({.runs = std::move(runs)})};
  board().running = 0;
  journal_.append(entry);
  ++entries_;
}

void SuiteWorker::keep(const Run& blank, std::vector<Run> runs) {
  journal_.append({.mark = mark_of(blank.name), .text = to_json({.runs = std::move(runs)})});
  ++entries_;
}

void SuiteWorker::mark_shown() { board().shown = std::max(board().shown.load(), entries_); }

}  // namespace weir::micro

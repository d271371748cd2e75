#include "timing/command_runs.hpp"

#include <unistd.h>

#include <map>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "core/namesakes.hpp"
#include "timing/kind/keys.hpp"

namespace weir::timing {
namespace {

using compare::CommandRecord;

void set_usage(Run& run, std::span<const CommandRecord::Sample> samples) {
  const CommandKind& keys = command_kind();
  Seconds cpu{};
  Seconds user{};
  List statuses;
  std::vector<double> peaks;
  for (const auto& [usage, status] : samples) {
    cpu += usage.cpu / static_cast<double>(samples.size());
    user += usage.user_cpu / static_cast<double>(samples.size());
    statuses.emplace_back(status);
    if (!compare::is_small(usage)) peaks.push_back(static_cast<double>(usage.peak_bytes));
  }
  keys.cpu_time.set(run, cpu);
  keys.user_time.set(run, user);
  keys.system_time.set(run, std::max(cpu - user, Seconds{}));
  if (std::ranges::any_of(samples, &CommandRecord::Sample::status)) {
    keys.exit_codes.set(run, std::move(statuses));
  }
  if (peaks.size() < samples.size()) {
    return keys.peak_memory.set_absent(run, "it is below that of the process that started it");
  }
  keys.peak_memory.set(run, static_cast<std::int64_t>(std::ranges::max(peaks)));
  run.samples[keys.peak_memory] = std::move(peaks);
}

Run run_of(const CommandRecord& record) {
  const CommandKind& keys = command_kind();
  const TimedCommand& command = record.command;
  Run run{.kind = std::string{keys.name}, .notes = record.notes, .process_id = getpid()};
  keys.label.set(run, command.name.empty() ? command.line : command.name);
  keys.line.set(run, command.line);
  Fields variables;
  for (const auto& [name, value] : command.variables) variables[name] = value;
  if (!variables.empty()) keys.variables.set(run, std::move(variables));
  if (!record.failure.empty() || record.samples.empty()) {
    run.status = Status::failed;
    run.notes = {record.failure.empty() ? "It was interrupted before it had been timed."
                                        : record.failure};
    return run;
  }
  if (!record.shell.empty()) {
    keys.shell.set(run, record.shell);
    run.notes.push_back(
        fmt::format("It ran in {}, whose start is part of the figures.", record.shell));
  }
  set_times(run, times_of(record));
  set_usage(run, record.samples);
  for (const std::string& reason : {record.lost_work, record.left_work}) {
    if (!reason.empty()) invalidate(run, reason);
  }
  return run;
}

}  // namespace

void name_runs(std::span<Run> runs) {
  const CommandKind& keys = command_kind();
  std::map<std::string, std::size_t, std::less<>> uses;
  for (Run& run : runs) ++uses[run.name = keys.label.of(run)];
  Namesakes names;
  for (Run& run : runs) {
    std::vector<std::string> values;
    for (const auto& [name, value] : keys.variables.of(run).entries()) {
      values.push_back(fmt::format("{} = {}", name, value.string()));
    }
    if (uses[run.name] > 1 && !values.empty()) run.name += " (" + join_known(values) + ')';
    run.name = names.unique(run.name);
  }
}

void set_times(Run& run, std::vector<double> times_ns) {
  const CommandKind& keys = command_kind();
  keys.runs.set(run, times_ns.size());
  keys.real_time.set(run, Nanoseconds{mean(times_ns)});
  std::optional<Interval> interval = series_mean_interval(times_ns);
  if (!interval) interval = mean_interval(times_ns);
  if (interval) {
    keys.real_low.set(run, Nanoseconds{std::max(interval->low, 0.0)});
    keys.real_high.set(run, Nanoseconds{interval->high});
    keys.deviation.set(run, Nanoseconds{standard_deviation(times_ns)});
  }
  run.samples[keys.real_time] = times_ns;
  std::ranges::sort(times_ns);
  keys.median.set(run, Nanoseconds{median(times_ns)});
  keys.least.set(run, Nanoseconds{times_ns.front()});
  keys.most.set(run, Nanoseconds{times_ns.back()});
}

std::vector<double> times_of(const CommandRecord& record) {
  std::vector<double> times;
  for (const auto& sample : record.samples) times.push_back(Nanoseconds{sample.usage.wall}.count());
  return times;
}

std::vector<Run> runs_of(std::span<const CommandRecord> records) {
  std::vector<Run> runs;
  for (const CommandRecord& record : records) runs.push_back(run_of(record));
  name_runs(runs);
  return runs;
}

}  // namespace weir::timing

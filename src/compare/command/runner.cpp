#include "compare/command/runner.hpp"

#include <fcntl.h>

#include <fmt/format.h>

#include "compare/command/words.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "report/model/quantity.hpp"

namespace weir::compare {
namespace {

/// A very short command can end before it has become an orphan.
constexpr int most_tries_for_peak = 10;

/// A path counts before it exists, since --setup may make it.
bool needs_no_shell(const std::string& line) {
  const LineWords split = split_line(line);
  if (!split.is_plain || split.words.empty()) return false;
  const std::string& first = split.words.front();
  // Otherwise it is a built-in, an assignment, or a mistake that the shell will name.
  if (first.find('=') != std::string::npos) return false;
  return first.find('/') != std::string::npos || !host::find_program(first).empty();
}

Descriptor open_input(const TimedCommand& command) {
  if (command.input == "null") return {};
  const std::filesystem::path path = command.folder / command.input;
  std::error_code ignored;
  require(
      !is_fifo(path, ignored),
      fmt::format("--input: \"{}\" is a pipe, which only the first run could read", command.input));
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file)
    throw InputError(describe_errno(fmt::format("--input: cannot read \"{}\"", command.input)));
  return file;
}

Descriptor open_output(const TimedCommand& command) {
  if (command.output.find('/') == std::string::npos) return {};
  const std::filesystem::path path = command.folder / command.output;
  std::error_code ignored;
  require(command.input == "null" || !equivalent(path, command.folder / command.input, ignored),
          fmt::format("--output: \"{}\" is the input, and would be lost", command.output));
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file)
    throw InputError(describe_errno(fmt::format("--output: cannot write \"{}\"", command.output)));
  return file;
}

std::string lost_work_text(const std::string& title, const Both<Seconds>& times) {
  const auto show = [](Seconds time) {
    return report::format(Nanoseconds{time}.count(), Unit::nanoseconds);
  };
  return fmt::format(
      "The {} worked for {} in its first run, and then took as little as {}: later runs find the "
      "work done. Undo it with --prepare, as in --prepare 'make clean'. To time it with the work "
      "done, give --warmup 1.",
      title, show(times[0]), show(times[1]));
}

}  // namespace

void check(const CommandOptions& options) {
  for (const auto& runs : {options.min_runs, options.max_runs}) {
    require(runs != 0U && runs <= most_command_runs,
            fmt::format("a count of runs must be from 1 to {}", format_count(most_command_runs)));
  }
  require(!options.max_runs || options.min_runs <= options.max_runs,
          "--min-runs is more than --max-runs");
  require(options.timeout.count() > 0, "--timeout must be above 0");
  shell_of(options);
}

std::size_t warm_ups_of(const CommandOptions& options) {
  const bool is_exact = options.min_runs && options.min_runs == options.max_runs;
  return options.warmup.value_or(is_exact ? 0 : 1);
}

bool need_shell(std::span<const TimedCommand> commands, const CommandOptions& options) {
  if (!options.shell.empty()) return options.shell != "none";
  return !std::ranges::all_of(commands, needs_no_shell, &TimedCommand::line);
}

CommandRunner::CommandRunner(TimedCommand command, std::string title, bool in_shell,
                             const CommandOptions& options)
    : record_{std::move(command)},
      title_(std::move(title)),
      options_(&options),
      process_(process_of(record_.command, options)) {
  const auto& [line, output] = std::tie(record_.command.line, record_.command.output);
  require(!trimmed(line).empty(), fmt::format("the {} is empty", title_));
  require(has_word("pipe null inherit", output) || output.find('/') != std::string::npos,
          fmt::format("--output: \"{0}\" is not pipe, null or inherit; for a file, write ./{0}; "
                      "for Weir's result, use --out",
                      output));
  process_.awaits_orphans = true;
  if (output == "null") process_.output = host::Stdout::discarded;
  if (in_shell) {
    process_.arguments = shell_of(options);
    record_.shell = process_.arguments.front();
    process_.arguments.push_back(line);
  } else {
    LineWords split = split_line(line);
    require(!split.has_open_quote && !split.words.empty(),
            fmt::format("the {} has a quote that is not closed, or no word", title_));
    process_.arguments = std::move(split.words);
  }
}

void CommandRunner::warm_up() { run_as(fmt::format("warmup-{}", warm_ups_++)); }

void CommandRunner::run() {
  const int status = run_as(std::to_string(record_.samples.size()));
  record_.samples.push_back({usage_, status});
}

void CommandRunner::run_untimed(
    const std::function<host::ProcessResult(const host::ProcessOptions&)>& launch) const {
  run_once(process_, [&](const host::ProcessOptions& ready) { check_run(launch(ready)); });
}

void CommandRunner::check_run(const host::ProcessResult& ended) const {
  check_ending(ended, process_,
               {"The " + title_, !record_.shell.empty(), options_->ignore_failure});
}

int CommandRunner::run_as(const std::string& iteration) {
  host::ProcessOptions process = process_;
  process.environment = {"HYPERFINE_ITERATION=" + iteration};
  int status = 0;
  run_once(process, [&](const host::ProcessOptions& ready) {
    const host::ProcessResult ended = host::run_process(ready);
    check_run(ended);
    usage_ = ended.usage;
    status = ended.code;
  });
  history_.add(usage_);
  remark(status);
  return status;
}

void CommandRunner::run_once(host::ProcessOptions process,
                             const std::function<void(const host::ProcessOptions&)>& run) const {
  const TimedCommand& command = record_.command;
  const auto step_for = [&](const std::string& line) {
    host::ProcessOptions step = process_of(command, *options_);
    step.arguments = shell_of(*options_);
    step.arguments.push_back(line);
    step.awaits_orphans = true;
    return step;
  };
  const auto run_step = [&](const std::string& line, const char* option) {
    if (line.empty()) return;
    const host::ProcessOptions step = step_for(line);
    check_ending(host::run_process(step), step,
                 {fmt::format("The {} line of the {}", option, title_)});
  };
  std::optional<LastingStep> prepared;
  if (command.prepare.empty() || command.conclude.empty()) {
    run_step(command.prepare, "--prepare");
  } else {
    prepared.emplace(step_for(command.prepare), "The --prepare line of the " + title_);
  }
  const Descriptor input = open_input(command);
  const Descriptor output = open_output(command);
  if (input) process.streams[0] = input.get();
  if (output) process.streams[1] = output.get();
  run(process);
  run_step(command.conclude, "--conclude");
}

void CommandRunner::remark(int status) {
  record_.notes.clear();
  record_.lost_work.clear();
  if (status != 0) bad_status_ = status;
  if (bad_status_ != 0) {
    record_.notes.push_back(
        fmt::format("The {} exited with status {}, which was accepted.", title_, bad_status_));
  }
  // Whoever asks for a warm-up expects the first run to differ.
  if (const auto times = history_.lost_work(); times && options_->warmup > 0U) {
    record_.notes.push_back(
        fmt::format("The {} did work in its warm-up that the timed runs find done. If that is to "
                    "be timed, undo "
                    "it with --prepare.",
                    title_));
  } else if (times) {
    record_.lost_work = lost_work_text(title_, *times);
  }
  if (!history_.leaves_work()) return;
  record_.left_work = fmt::format(
      "The {} leaves work running in the background, which its times would miss. Keep that work in "
      "the foreground, or end the line with \"wait\". If it is a server, start it with --setup.",
      title_);
}

std::int64_t CommandRunner::small_peak() const {
  // That run would wait for the work.
  if (usage_.left_work) return 0;
  constexpr const char* as_orphan = R"({ ("$@" 9>&1 >&8 <&7 &) | read -r _; } 8>&1 7<&0)";
  host::ProcessOptions process = process_;
  process.arguments.insert(process.arguments.begin(), {"/bin/sh", "-c", as_orphan, "sh"});
  process.awaits_orphans = false;
  std::int64_t peak = 0;
  bool has_exited = true;
  for (int tries = 0; tries < most_tries_for_peak && peak == 0 && has_exited; ++tries) {
    run_once(process, [&](const host::ProcessOptions& ready) {
      const host::ProcessResult ended = host::run_process(ready);
      if (ended.ending == host::Ending::interrupted) throw BadRun{};
      has_exited = ended.ending == host::Ending::exited;
      if (has_exited) peak = ended.usage.orphans_peak_bytes;
    });
  }
  return peak;
}

}  // namespace weir::compare

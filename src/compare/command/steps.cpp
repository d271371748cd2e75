#include "compare/command/steps.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <cstdio>
#include <set>

#include <fmt/format.h>

#include "compare/command/words.hpp"
#include "core/require.hpp"
#include "host/process_ending.hpp"

namespace weir::compare {
namespace {

/// A shell's statuses for what it cannot run or find, and for a command that a signal ended.
constexpr int cannot_run = 126;
constexpr int not_found = 127;
constexpr int signal_base = 128;
constexpr int standard_signals = 32;

constexpr const char* cannot_keep = "cannot keep what a --setup or --prepare line starts";
constexpr Seconds step_poll{0.002};

/// A pipe that nobody empties would stop a server that logs.
Descriptor unnamed_file() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  return Descriptor(
      checked(file ? fcntl(fileno(file.get()), F_DUPFD_CLOEXEC, 0) : -1, cannot_keep));
}

std::string end_of_file(const Descriptor& file) {
  std::string text(host::kept_error_bytes, '\0');
  const off_t from = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - std::ssize(text), 0);
  text.resize(static_cast<std::size_t>(
      checked(pread(file.get(), text.data(), text.size(), from), cannot_keep)));
  return text;
}

/// For each different `line` in each folder. They may take any time, as a build does.
std::vector<host::ProcessOptions> distinct_steps(std::span<const TimedCommand> commands,
                                                 std::string TimedCommand::*line,
                                                 const CommandOptions& options) {
  std::set<std::pair<std::string, std::string>> seen;
  std::vector<host::ProcessOptions> steps;
  for (const TimedCommand& command : commands) {
    if ((command.*line).empty() || !seen.emplace(command.*line, command.folder).second) continue;
    host::ProcessOptions& step = steps.emplace_back(process_of(command, options));
    step.arguments = shell_of(options);
    step.arguments.push_back(command.*line);
    step.timeout = Seconds::max();
  }
  return steps;
}

}  // namespace

void check_ending(const host::ProcessResult& ended, const host::ProcessOptions& process,
                  const EndingRules& rules) {
  if (ended.ending == host::Ending::interrupted) throw BadRun{};
  const bool has_exited = ended.ending == host::Ending::exited;
  const int shells_code = rules.in_shell && has_exited ? ended.code : 0;
  const bool has_crashed =
      !has_exited || (shells_code > signal_base && shells_code < signal_base + standard_signals);
  const bool is_missing = ended.ending == host::Ending::not_started && ended.code == ENOENT;
  const bool has_run = !is_missing && shells_code != cannot_run && shells_code != not_found;
  if (has_run && !has_crashed && (ended.code == 0 || rules.takes_any_status)) return;
  const std::string note = fmt::format("{} failed. {}{}", rules.subject,
                                       host::describe_ending(ended, process, "--timeout"),
                                       host::last_words(ended, process));
  require(has_run, note);
  throw BadRun{note, has_crashed};
}

Argv shell_of(const CommandOptions& options) {
  const std::string& shell = options.shell;
  if (shell.empty() || shell == "default" || shell == "none") return {"/bin/sh", "-c"};
  Argv words = split_line(shell).words;
  require(!words.empty() && !host::find_program(words.front()).empty(),
          fmt::format("--shell: \"{}\" was not found", shell));
  words.emplace_back("-c");
  return words;
}

host::ProcessOptions process_of(const TimedCommand& command, const CommandOptions& options) {
  host::ProcessOptions process{
      .output = host::Stdout::drained, .timeout = options.timeout, .interrupt = options.interrupt};
  process.folder = command.folder;
  if (command.output == "inherit") process.streams = {std::nullopt, STDOUT_FILENO, STDERR_FILENO};
  return process;
}

LastingStep::LastingStep(host::ProcessOptions process, const std::string& subject) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), cannot_keep);
  held_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const Descriptor errors = unnamed_file();
  process.arguments.insert(process.arguments.begin(),
                           {"/bin/sh", "-c", R"("$@" 3>&- && echo >&3 && read -r _ <&3)", "sh"});
  process.shared_descriptor = theirs.get();
  process.output = host::Stdout::discarded;
  process.streams[2] = process.streams[2].value_or(errors.get());
  process_ = std::make_unique<host::RunningProcess>(process);
  for (char done = 0; !process_->has_ended();) {
    if (recv(held_.get(), &done, 1, MSG_DONTWAIT) == 1) return;
    host::RunningProcess::follow(std::array{process_.get()}, step_poll);
  }
  host::ProcessResult ended = process_->wait();
  ended.errors = end_of_file(errors);
  check_ending(ended, process, {subject});
}

CommandFixture::CommandFixture(std::span<const TimedCommand> commands,
                               const CommandOptions& options)
    : cleanups_(distinct_steps(commands, &TimedCommand::cleanup, options)) {
  for (host::ProcessOptions& step : distinct_steps(commands, &TimedCommand::setup, options)) {
    setups_.emplace_back(std::move(step), "The --setup line");
  }
}

std::string CommandFixture::clean_up() {
  std::string trouble;
  for (host::ProcessOptions& step : std::exchange(cleanups_, {})) {
    step.interrupt = nullptr;
    try {
      check_ending(host::run_process(step), step, {"The --cleanup line"});
    } catch (const BadRun& bad) {
      trouble = bad.note;
    } catch (const std::runtime_error& error) {
      trouble = error.what();
    }
  }
  setups_.clear();
  return trouble;
}

}  // namespace weir::compare

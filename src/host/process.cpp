#include "host/process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "core/descriptor.hpp"
#include "host/new_task.hpp"
#include "host/process_guard.hpp"
#include "host/variable.hpp"

namespace weir::host {
namespace {

namespace fs = std::filesystem;
using std::chrono::steady_clock;

constexpr const char* cannot_start = "cannot start a process";
constexpr Seconds tick{0.5};

struct PipeEnds {
  Descriptor ours;
  Descriptor theirs;
};

PipeEnds open_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), cannot_start);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

PipeEnds open_socket() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), cannot_start);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<char*> with_inherited(std::vector<std::string>& own) {
  std::vector<char*> variables = pointers_to(own);
  for (char** inherited = environ; inherited != nullptr && *inherited != nullptr; ++inherited) {
    const std::string_view whole = *inherited;
    const std::string_view name = whole.substr(0, whole.find('=') + 1);
    if (std::ranges::none_of(own, [&](const std::string& one) { return one.starts_with(name); })) {
      variables.insert(variables.end() - 1, *inherited);
    }
  }
  return variables;
}

/// LC_ALL would beat LC_NUMERIC, so it is dealt out to the other categories.
void ask_for_plain_numbers(std::vector<std::string>& variables) {
  variables.emplace_back("LC_NUMERIC=C");
  const std::string all{variable("LC_ALL")};
  if (all.empty()) return;
  variables.emplace_back("LC_ALL=");
  for (const char* name :
       {"LANG=", "LC_COLLATE=", "LC_CTYPE=", "LC_MESSAGES=", "LC_MONETARY=", "LC_TIME="}) {
    variables.push_back(name + all);
  }
}

bool can_run(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0;
}

}  // namespace

/// A running program, seen through its guard.
class RunningProcess::GuardedChild {
 public:
  GuardedChild(const fs::path& path, ProcessOptions& options) {
    const std::vector<char*> arguments = pointers_to(options.arguments);
    if (options.layout) {
      // The stack begins below the variables.
      options.environment.push_back("WEIR_PADDING=" + std::string(*options.layout >> 18U, ' '));
    }
    if (options.plain_numbers) ask_for_plain_numbers(options.environment);
    if (!options.folder.empty()) options.environment.push_back("PWD=" + options.folder.native());
    const std::vector<char*> variables = with_inherited(options.environment);
    const Descriptor& output = options.output == Stdout::discarded ? null_ : output_.theirs;
    const Descriptor& errors = (options.merge_errors ? output_ : errors_).theirs;

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    guard_ = fork();
    if (guard_ == 0) {
      be_guard({.path = path.c_str(),
                .arguments = arguments.data(),
                .variables = variables.data(),
                .options = options,
                .input = options.streams[0].value_or(null_.get()),
                .output = options.streams[1].value_or(output.get()),
                .errors = options.streams[2].value_or(errors.get()),
                .socket = socket_.theirs.get()});
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (guard_ < 0) throw MeasureError(describe_start_failure(cannot_start));
    for (PipeEnds* ends : {&output_, &errors_, &socket_}) ends->theirs = {};
  }
  ~GuardedChild() {
    stop();
    while (waitpid(guard_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  void stop() const { shutdown(socket_.ours.get(), SHUT_WR); }

  void add_events(std::vector<pollfd>& events) const {
    for (const PipeEnds* ends : {&socket_, &output_, &errors_}) {
      events.push_back({ends->ours.get(), POLLIN, 0});
    }
  }

  /// Takes in what has happened. False once the program has ended and all that it wrote has been
  /// read.
  bool take_in(ProcessResult& result, const ProcessOptions& options) {
    const bool runs = hear_guard(result);
    // A pipe holds a megabyte at most. The bound keeps an endless writer from hiding the time-out.
    constexpr int most_reads = 32;
    for (int reads = 0; reads < most_reads; ++reads) {
      if (!(options.output == Stdout::drained ? drain() : take(output_.ours, result.output))) break;
      if (result.output.size() > options.max_output) result.output.resize(options.max_output + 1);
    }
    for (int reads = 0; reads < most_reads && take(errors_.ours, result.errors); ++reads) {
      result.errors.erase(0, std::max(result.errors.size(), kept_error_bytes) - kept_error_bytes);
    }
    return runs;
  }

  [[nodiscard]] pid_t guard() const { return guard_; }

 private:
  bool take(Descriptor& pipe, std::string& text) {
    const ssize_t size = ::read(pipe.get(), buffer_.data(), buffer_.size());
    if (size == 0) pipe = {};
    if (size > 0) text.append(buffer_.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  /// Without a copy, so that a fast writer is not held up.
  bool drain() {
    const ssize_t size = splice(output_.ours.get(), nullptr, null_.get(), nullptr, buffer_.size(),
                                SPLICE_F_NONBLOCK);
    if (size > 0 || (size < 0 && errno == EAGAIN)) return size > 0;
    // It has ended, or a sandbox forbids the call.
    std::string unused;
    return take(output_.ours, unused);
  }

  bool hear_guard(ProcessResult& result) const {
    // If the guard itself was killed, the kernel did the same to the program.
    GuardMessage message{GuardMessage::Kind::ended, SIGKILL};
    if (recv(socket_.ours.get(), &message, sizeof message, MSG_DONTWAIT) < 0 &&
        (errno == EINTR || errno == EAGAIN))
      return true;
    if (message.kind == GuardMessage::Kind::started) {
      result.process_id = message.value;
      return true;
    }
    if (message.kind == GuardMessage::Kind::not_started) {
      result.ending = Ending::not_started;
      result.code = message.value;
    } else {
      result.usage = message.usage;
      result.ending = WIFEXITED(message.value) ? Ending::exited : Ending::signalled;
      result.code = WIFEXITED(message.value) ? WEXITSTATUS(message.value) : WTERMSIG(message.value);
    }
    return false;
  }

  Descriptor null_{checked(::open("/dev/null", O_RDWR | O_CLOEXEC), cannot_start)};
  PipeEnds output_ = open_pipe();
  PipeEnds errors_ = open_pipe();
  PipeEnds socket_ = open_socket();
  std::vector<char> buffer_ = std::vector<char>(65536);
  pid_t guard_ = -1;
};

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return can_run(name) ? name : "";
  const char* inherited = std::getenv("PATH");
  const std::string folders = inherited != nullptr ? inherited : "/usr/bin:/bin";
  for (std::size_t from = 0; from <= folders.size();) {
    const std::size_t to = std::min(folders.find(':', from), folders.size());
    fs::path file = fs::path(folders.substr(from, to - from)) / name;
    if (can_run(file)) return file;
    from = to + 1;
  }
  return {};
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t at = 0; at < words.size(); ++at) pointers[at] = words[at].data();
  return pointers;
}

RunningProcess::RunningProcess(ProcessOptions options) : options_(std::move(options)) {
  const std::string& name = options_.arguments.at(0);
  const bool is_path = name.find('/') != std::string::npos;
  const fs::path path = find_program(is_path ? (options_.folder / name).native() : name);
  if (path.empty()) {
    result_ = {.ending = Ending::not_started, .code = ENOENT};
  } else {
    child_ = std::make_unique<GuardedChild>(path, options_);
  }
}

RunningProcess::~RunningProcess() = default;

void RunningProcess::follow(std::span<RunningProcess* const> processes, Seconds time) {
  std::vector<pollfd> events;
  for (const RunningProcess* process : processes) {
    if (process->has_ended()) continue;
    process->child_->add_events(events);
    const Seconds left = process->options_.timeout - (steady_clock::now() - process->start_);
    time = std::min(time, process->stopped_as_ ? tick : std::clamp(left, Seconds{}, tick));
  }
  if (events.empty()) return;
  const timespec wait{0, std::max(std::lround(time.count() * 1e9), 0L)};
  ppoll(events.data(), events.size(), &wait, nullptr);
  for (RunningProcess* process : processes) process->take_in();
}

void RunningProcess::take_in() {
  if (has_ended()) return;
  const bool runs = child_->take_in(result_, options_);
  if (result_.output.size() > options_.max_output) stop(Ending::flooded);
  if (!runs) {
    result_.ending = stopped_as_.value_or(result_.ending);
    return child_.reset();
  }
  const auto now = steady_clock::now();
  if (options_.on_wait && now - last_call_ >= tick) {
    options_.on_wait();
    last_call_ = now;
  }
  if (options_.interrupt != nullptr && *options_.interrupt) stop(Ending::interrupted);
  if (now - start_ > options_.timeout) stop(Ending::timed_out);
}

int RunningProcess::guard_id() const { return child_->guard(); }

void RunningProcess::stop(Ending reason) {
  if (stopped_as_ || has_ended()) return;
  stopped_as_ = reason;
  child_->stop();
}

const ProcessResult& RunningProcess::wait() {
  while (!has_ended()) follow(std::array{this}, tick);
  return result_;
}

ProcessResult run_process(const ProcessOptions& options) { return RunningProcess(options).wait(); }

}  // namespace weir::host

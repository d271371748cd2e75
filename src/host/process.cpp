#include "host/process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "core/descriptor.hpp"
#include "host/process_guard.hpp"

namespace weir::host {
namespace {

namespace fs = std::filesystem;
using std::chrono::steady_clock;

constexpr std::string_view cannot_start = "cannot start a process";
constexpr Seconds tick{0.5};

struct Channel {
  Descriptor ours;
  Descriptor theirs;
};

Channel open_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), cannot_start);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Channel open_socket() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), cannot_start);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// A running program, seen through its guard.
class Child {
 public:
  Child(const fs::path& path, std::vector<std::string> arguments) {
    std::vector<char*> pointers(arguments.size() + 1);
    for (std::size_t at = 0; at < arguments.size(); ++at) pointers[at] = arguments[at].data();
    const Descriptor input(checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), cannot_start));

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    guard_ = fork();
    if (guard_ == 0) {
      be_guard({path.c_str(), pointers.data(), input.get(), output_.theirs.get(),
                errors_.theirs.get(), socket_.theirs.get()});
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    checked(guard_, cannot_start);
    for (Channel* channel : {&output_, &errors_, &socket_}) channel->theirs = {};
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    stop();
    while (waitpid(guard_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  void stop() const { shutdown(socket_.ours.get(), SHUT_WR); }

  /// Takes in what happens within `time`. False once the program has ended and all that it wrote
  /// has been read.
  bool follow(ProcessResult& result, std::size_t max_output, Seconds time) {
    std::array<pollfd, 3> events{{{socket_.ours.get(), POLLIN, 0},
                                  {output_.ours.get(), POLLIN, 0},
                                  {errors_.ours.get(), POLLIN, 0}}};
    poll(events.data(), events.size(), static_cast<int>(time.count() * 1000) + 1);
    const bool runs = events[0].revents == 0 || hear_guard(result);
    // A pipe holds a megabyte at most. The bound keeps an endless writer from hiding the time-out.
    for (int reads = 0; reads < 32 && take(output_.ours, result.output); ++reads) {
      if (result.output.size() > max_output) result.output.resize(max_output + 1);
    }
    for (int reads = 0; reads < 32 && take(errors_.ours, result.errors); ++reads) {
      result.errors.erase(0, std::max(result.errors.size(), kept_error_bytes) - kept_error_bytes);
    }
    return runs;
  }

 private:
  bool take(Descriptor& pipe, std::string& text) {
    const ssize_t size = ::read(pipe.get(), buffer_.data(), buffer_.size());
    if (size == 0) pipe = {};
    if (size > 0) text.append(buffer_.data(), static_cast<std::size_t>(size));
    return size > 0;
  }

  bool hear_guard(ProcessResult& result) const {
    // If the guard itself was killed, the kernel did the same to the program.
    GuardMessage message{GuardMessage::Kind::ended, SIGKILL};
    if (recv(socket_.ours.get(), &message, sizeof message, 0) < 0 && errno == EINTR) return true;
    if (message.kind == GuardMessage::Kind::started) {
      result.process_id = message.value;
      return true;
    }
    if (message.kind == GuardMessage::Kind::not_started) {
      result.ending = Ending::not_started;
      result.code = message.value;
    } else {
      result.ending = WIFEXITED(message.value) ? Ending::exited : Ending::signalled;
      result.code = WIFEXITED(message.value) ? WEXITSTATUS(message.value) : WTERMSIG(message.value);
    }
    return false;
  }

  Channel output_ = open_pipe();
  Channel errors_ = open_pipe();
  Channel socket_ = open_socket();
  std::vector<char> buffer_ = std::vector<char>(65536);
  pid_t guard_ = -1;
};

bool can_run(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && ::access(file.c_str(), X_OK) == 0;
}

}  // namespace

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

ProcessResult run_process(const ProcessOptions& options) {
  const fs::path path = find_program(options.arguments.at(0));
  if (path.empty()) return {.ending = Ending::not_started, .code = ENOENT};

  ProcessResult result;
  std::optional<Ending> stopped_as;
  const auto start = steady_clock::now();
  auto last_call = start;
  Child child(path, options.arguments);
  const auto patience = [&] {
    const Seconds left = options.timeout - (steady_clock::now() - start);
    return stopped_as ? tick : std::clamp(left, Seconds{}, tick);
  };
  while (child.follow(result, options.max_output, patience())) {
    const auto now = steady_clock::now();
    if (options.on_wait && now - last_call >= tick) {
      options.on_wait();
      last_call = now;
    }
    if (stopped_as) continue;
    if (now - start > options.timeout) stopped_as = Ending::timed_out;
    if (result.output.size() > options.max_output) stopped_as = Ending::flooded;
    if (options.interrupt != nullptr && *options.interrupt) stopped_as = Ending::interrupted;
    if (stopped_as) child.stop();
  }
  if (!stopped_as && result.output.size() > options.max_output) stopped_as = Ending::flooded;
  if (stopped_as) result.ending = *stopped_as;
  return result;
}

}  // namespace weir::host

#include "micro/counters/perf_stat.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <sstream>

#include "core/flag_name.hpp"
#include "core/text.hpp"
#include "host/kernel_file.hpp"
#include "host/process.hpp"

namespace weir::micro {
namespace {

constexpr int patience_ms = 10'000;

/// For reading and writing, so that it neither waits for perf nor minds perf's end.
Descriptor open_fifo(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISFIFO(status.st_mode)) {
    throw InputError(flag_name("--perf-control") + ": " + path +
                     " is not a FIFO; make it with mkfifo");
  }
  Descriptor fifo{::open(path.c_str(), O_RDWR | O_CLOEXEC)};
  if (!fifo) throw InputError(describe_errno(flag_name("--perf-control") + ": " + path));
  return fifo;
}

/// Gives the same open file a number that none of perf's five will take.
Descriptor out_of_the_way(const Descriptor& descriptor) {
  return Descriptor{checked(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 5), "cannot start perf")};
}

struct PerfPipe {
  PerfPipe() {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe for perf");
    const Descriptor first{ends[0]};
    const Descriptor second{ends[1]};
    reader = out_of_the_way(first);
    writer = out_of_the_way(second);
  }

  Descriptor reader;
  Descriptor writer;
};

/// Not by fork(), after which the measured code would fault on each page that it writes.
pid_t spawn(std::vector<std::string> arguments, const std::array<int, 5>& descriptors) {
  const std::vector<char*> pointers = host::pointers_to(arguments);
  std::string locale = "LC_ALL=C";
  std::vector<char*> environment{locale.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view{*variable}.starts_with("LC_ALL=")) environment.push_back(*variable);
  }
  environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int number = 0;
  for (const int given : descriptors) posix_spawn_file_actions_adddup2(&actions, given, number++);
  posix_spawn_file_actions_addclosefrom_np(&actions, number);
  pid_t process = 0;
  const int error =
      posix_spawnp(&process, pointers[0], &actions, nullptr, pointers.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) throw MeasureError("perf is not on PATH; Debian's package is linux-perf");
  if (error != 0) throw MeasureError(describe_errno("cannot start perf", error));
  return process;
}

/// On one line, without the usage text and the arrow under a bad name.
std::string complaint_in(const std::string& output) {
  std::istringstream words(output.substr(0, std::min(output.find("Usage:"), std::size_t{400})));
  std::string complaint;
  for (std::string word; words >> word;) complaint += (word == "\\___" ? ":" : " " + word);
  return complaint.empty() ? " it gave no reason" : complaint;
}

}  // namespace

PerfSwitch::PerfSwitch(Descriptor commands, Descriptor answers)
    : commands_(std::move(commands)), answers_(std::move(answers)) {
  fcntl(answers_.get(), F_SETFL, O_NONBLOCK);
  // A worker that crashed may have left an answer unread.
  for (char stale = 0; read(answers_.get(), &stale, 1) > 0;) continue;
}

PerfSwitch PerfSwitch::open(std::string_view fifos) {
  if (fifos.starts_with("fifo:")) fifos.remove_prefix(5);
  const std::size_t comma = fifos.find(',');
  if (comma == std::string_view::npos || fifos.substr(0, comma) == fifos.substr(comma + 1)) {
    throw InputError(flag_name("--perf-control") +
                     " needs two FIFOs, CONTROL,ACK, as perf's --control=fifo: does");
  }
  return {open_fifo(std::string{fifos.substr(0, comma)}),
          open_fifo(std::string{fifos.substr(comma + 1)})};
}

void PerfSwitch::turn(bool on) const {
  write_all(commands_.get(), on ? "enable\n" : "disable\n", "cannot write to perf");
  pollfd answer{answers_.get(), POLLIN, 0};
  int ready = 0;
  while ((ready = poll(&answer, 1, patience_ms)) < 0 && errno == EINTR) continue;
  if (ready <= 0) throw MeasureError("perf did not answer within 10 s");
  std::array<char, 16> text{};
  if (read(answers_.get(), text.data(), text.size()) <= 0) throw MeasureError("perf has ended");
}

std::vector<PerfCount> parse_perf_stat(const std::string& output) {
  std::vector<PerfCount> counts;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream parts(line);
    std::array<std::string, 5> fields;
    for (std::string& field : fields) std::getline(parts, field, ';');
    const auto& [value, unit, event, running_ns, running_percent] = fields;
    if (event.empty() || !parse_number<double>(running_ns)) continue;
    PerfCount count{.event = event, .total = parse_number<double>(value)};
    if (count.total) {
      if (unit == "msec") *count.total *= 1e6;
      count.scaled = parse_number<double>(running_percent).value_or(100) < 99.99;
    } else {
      count.reason = "perf stat says " + value;
    }
    counts.push_back(std::move(count));
  }
  return counts;
}

PerfStat::PerfStat(const std::string& events)
    : output_(out_of_the_way(
          Descriptor{checked(memfd_create("perf-stat", MFD_CLOEXEC), "cannot start perf")})) {
  {
    PerfPipe lifeline;
    PerfPipe commands;
    PerfPipe answers;
    // perf runs for as long as its command does, and cat for as long as the lifeline is open.
    process_ = spawn({"perf", "stat", "-x", ";", "--delay=-1", "--control=fd:3,4",
                      "--event=" + events, "--pid=" + std::to_string(getpid()), "--", "cat"},
                     {lifeline.reader.get(), output_.get(), output_.get(), commands.reader.get(),
                      answers.writer.get()});
    lifeline_ = std::move(lifeline.writer);
    command_reader_ = std::move(commands.reader);
    switch_.emplace(std::move(commands.writer), std::move(answers.reader));
  }
  try {
    turn(false);
  } catch (const MeasureError&) {
    end();
    throw MeasureError("perf stat did not start:" + complaint_in(output()));
  }
}

std::vector<PerfCount> PerfStat::finish() {
  end();
  std::vector<PerfCount> counts = parse_perf_stat(output());
  if (counts.empty()) throw MeasureError("perf stat gave no counts");
  return counts;
}

void PerfStat::end() noexcept {
  if (process_ == 0) return;
  lifeline_ = {};
  for (int waited_ms = 0; waitpid(process_, nullptr, WNOHANG) == 0; ++waited_ms) {
    poll(nullptr, 0, 1);
    // A child that the case has forked may hold the lifeline open.
    if (waited_ms == 500) kill(process_, SIGINT);
    if (waited_ms == 10'000) kill(process_, SIGKILL);
  }
  process_ = 0;
}

std::string PerfStat::output() const {
  return host::read_kernel_file("/proc/self/fd/" + std::to_string(output_.get())).value_or("");
}

}  // namespace weir::micro

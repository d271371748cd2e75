#include "micro/counters/perf_stat.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

namespace weir::micro {
namespace {

constexpr int patience_ms = 10'000;

/// For reading and writing, so that it neither waits for perf nor minds perf's end.
Descriptor open_fifo(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISFIFO(status.st_mode)) {
    throw InputError("--perf-control: " + path + " is not a FIFO; make it with mkfifo");
  }
  Descriptor fifo{::open(path.c_str(), O_RDWR | O_CLOEXEC)};
  if (!fifo) throw InputError(describe_errno("--perf-control: " + path));
  return fifo;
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
    throw InputError("--perf-control needs two FIFOs, CONTROL,ACK, as perf's --control=fifo: does");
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

}  // namespace weir::micro

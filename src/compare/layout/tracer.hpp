/// Follows a program and all that it starts, to learn which files they read and which functions
/// they run. It uses ptrace, with breakpoints, and a filter that stops the calls which open or map
/// a file.
#pragma once

#include <sys/stat.h>

#include <thread>

#include "compare/layout/elf_image.hpp"
#include "host/process.hpp"

namespace weir::compare::layout {

struct TracedFile {
  std::string path;
  struct stat status {};
};

struct CaseTrace {
  /// Each once, in order: those that were mapped as code, and the others.
  std::vector<TracedFile> modules;
  std::vector<TracedFile> inputs;
  /// By a module's path.
  std::map<std::string, std::vector<ImageAddress>> hits;
  /// With Hits::all.
  std::size_t system_calls = 0;
  bool has_threads = false;
  /// If not empty, why it is not whole; as in CannotTell.
  std::string failure;
};

/// Those of one module: the starts of some of its instructions, in order.
struct Breakpoints {
  const ElfImage* image = nullptr;
  std::span<const ImageAddress> places;
};
/// By a module's path, as it is loaded. What it gives must outlast the trace.
using BreakpointSource = std::function<Breakpoints(const std::string& path)>;

enum class Hits {
  first,  ///< A breakpoint is then taken out, so a loop runs at its usual speed.
  all,    ///< Up to most_counted of each, and of system calls. One costs some tens of microseconds.
};
inline constexpr std::size_t most_counted = 20'000;

class TracedProcess {
 public:
  /// Another thread calls `source`.
  TracedProcess(host::ProcessOptions options, BreakpointSource source, Hits hits);
  TracedProcess(const TracedProcess&) = delete;
  TracedProcess& operator=(const TracedProcess&) = delete;
  ~TracedProcess();

  [[nodiscard]] host::RunningProcess& process() { return *process_; }
  /// Once the process has ended.
  CaseTrace finish();

 private:
  struct Handshake;

  std::shared_ptr<Handshake> handshake_;
  CaseTrace trace_;
  std::jthread follower_;
  std::optional<host::RunningProcess> process_;
};

}  // namespace weir::compare::layout

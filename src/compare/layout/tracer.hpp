/// Follows a program and all that it starts, to learn which files they read and which functions
/// they run. Each way into a function has a breakpoint that is taken out at its first hit, and only
/// the calls that open or map a file are stopped, so a loop runs at its usual speed.
#pragma once

#include <sys/stat.h>

#include <thread>

#include "compare/layout/code_map.hpp"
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
  bool has_threads = false;
  /// If not empty, why it is not whole; as in CannotTell.
  std::string failure;
};

/// The modules that are to get breakpoints, by path.
using CodeMaps = std::map<std::string, CodeMap>;

class TracedProcess {
 public:
  /// `maps` must outlast it, unchanged.
  TracedProcess(host::ProcessOptions options, const CodeMaps& maps);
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

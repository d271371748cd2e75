/// What /proc tells of a process and its threads. Each may end at any moment, and then gives
/// nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/clock.hpp>

#include "core/descriptor.hpp"

namespace weir::host {

/// A file that is read again and again. It stays open, which saves two thirds of the cost, and
/// ties it to its process even if the number is used again.
class ProcFile {
 public:
  explicit ProcFile(std::string path) : path_(std::move(path)) {}
  /// The text lasts until this thread next reads any such file.
  std::optional<std::string_view> read();

 private:
  std::string path_;
  Descriptor file_;
};

struct ProcessStatus {
  std::string program;
  char state = 'R';
  int parent = 0;
  /// It has not yet become another program than its parent's.
  bool only_forked = false;
  /// In steps of 10 ms. The second is of the children that it has waited for, and theirs.
  Seconds cpu{};
  Seconds children_cpu{};
  std::size_t threads = 0;
};

/// Bytes of all reads and writes, with those of the children that it has waited for.
struct Traffic {
  std::uint64_t read = 0;
  std::uint64_t written = 0;
};

/// What a thread is doing.
struct Call {
  enum class Kind {
    running,  ///< Or waiting for a core.
    reading,
    writing,
    polling,  ///< In a call that does not show which way it waits, or in one that is hidden.
    other,
  };

  Kind kind = Kind::running;
  /// For reading and writing; absent if it is only known to be some pipe.
  std::optional<int> descriptor;
  /// For a sleep until another thread wakes it: the word that it waits on.
  struct Futex {
    std::uint64_t address = 0;
    /// It has the value that mutexes and other locks give their word while they have waiters.
    bool is_contended = false;
  };
  std::optional<Futex> futex;
  bool awaits_child = false;
};

/// Each takes the text of the file of that name.
std::optional<ProcessStatus> parse_stat(std::string_view text);
Traffic parse_io(std::string_view text);
std::vector<int> parse_children(std::string_view text);
Call parse_syscall(std::string_view text);
Call parse_wchan(std::string_view text);

/// The number that would be its holder's thread, if the futex at `address` were a mutex of glibc's.
/// `memory` is the process's file of that name; nothing if it cannot be read.
std::optional<int> mutex_holder(const Descriptor& memory, std::uint64_t address);

/// The entries of a folder such as /proc/1/task.
std::vector<int> numbers_in(const std::string& folder);
/// What a descriptor refers to; empty if it is closed or hidden.
std::string file_of(int process, int descriptor);
inline bool is_pipe(std::string_view file) { return file.starts_with("pipe:"); }

/// Whether a descriptor, which refers to `file`, is a pipe with a name or without.
bool is_any_pipe(int process, int descriptor, std::string_view file);

struct PipeEnd {
  std::string file;
  int descriptor = 0;
  bool writes = false;
};
/// The pipes of which a process has one end only, on its standard input and output or on another
/// descriptor below `limit`.
std::vector<PipeEnd> pipe_ends(int process, int limit);

/// The words of its command line, as far as they fit a page; none if it has ended.
std::vector<std::string> command_words(int process);

struct OtherFiles {
  bool read = false;
  bool written = false;
};
/// Whether a process has files open beside its standard streams.
OtherFiles other_files(int process);

struct PipeLevel {
  double fill = 0;
  double capacity = 0;
};
/// If the descriptor still refers to `pipe`. This opens the pipe for a few microseconds only, since
/// a reader that stayed would keep SIGPIPE from the writer.
std::optional<PipeLevel> level_of(int process, int descriptor, std::string_view pipe);

}  // namespace weir::host

/// Where one side's time went, over several processes, as plain data.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "watch/recording.hpp"

namespace weir::compare::causes {

/// A function's first instruction, by its file's own addresses.
struct FunctionPlace {
  std::string file;
  std::uint64_t start = 0;

  auto operator<=>(const FunctionPlace&) const = default;
};

/// Gives a function a name that its twin on the other side has too.
using FunctionNamer = std::function<std::string(const watch::CallTree::Function&)>;

struct FunctionTime {
  /// Its share of each process's time. That holds what it asks of the kernel and of the C and C++
  /// libraries.
  std::vector<double> shares;
  /// The sum of those shares that it spent asleep.
  double waiting = 0;
  /// A name can stand for overloads, or for instances of a template.
  std::map<FunctionPlace, double> places;
};

/// Where the time of one process went.
struct Sampled {
  watch::CallTree tree;
  /// Nanoseconds, and the part of them that was spent asleep.
  std::map<watch::StackId, double> times;
  std::map<watch::StackId, double> asleep;
  std::size_t samples = 0;
  std::size_t waits = 0;
  /// How many of them that time holds.
  double iterations = 1;
};

/// Of all threads.
Sampled time_between(watch::Recording recording, watch::Nanos from, watch::Nanos to,
                     bool with_waits);
/// What the program's end waited for. So a shell's wait goes to what its child does meanwhile.
Sampled time_on_critical_path(watch::Recording recording);

class SideProfile {
 public:
  /// Does nothing if it has no time.
  void add(Sampled process, const FunctionNamer& name_of);

  [[nodiscard]] std::size_t processes() const { return trees_.size(); }
  /// The lines of that function that take the most time, as "sort.cpp:12"; none without debug
  /// information.
  [[nodiscard]] std::vector<std::string> busiest_lines(const std::string& function) const;

  std::map<std::string, FunctionTime> functions;
  /// The outermost call first; with the sum of its shares.
  std::map<std::vector<std::string>, double> stacks;
  /// With the waits.
  std::size_t samples = 0;
  std::size_t waits = 0;
  double iterations = 0;

 private:
  struct Site {
    std::size_t tree;
    watch::StackId stack;
    double share;
  };

  std::vector<watch::CallTree> trees_;
  std::map<std::string, std::vector<Site>> sites_;
};

}  // namespace weir::compare::causes

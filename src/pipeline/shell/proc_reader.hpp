/// Turns what /proc shows of a running shell into readings of its pipeline.
#pragma once

#include <list>

#include "pipeline/shell/byte_count.hpp"
#include "pipeline/shell/placement.hpp"
#include "pipeline/shell/stage_times.hpp"

namespace weir::pipeline::shell {

class ProcReader {
 public:
  ProcReader(int shell, std::vector<StageText> texts);

  /// `time` is since the shell started. A stage that has not been seen has done nothing.
  Reading read(Seconds time);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// At the last reading.
  [[nodiscard]] std::size_t live_stages() const;
  [[nodiscard]] std::size_t running_threads() const;
  [[nodiscard]] bool has_seen(std::size_t stage) const { return stages_[stage] != nullptr; }
  [[nodiscard]] bool trusts_bytes(std::size_t pipe) const {
    return pipes_[pipe].count.is_trusted();
  }
  /// The bytes that a stage has read and written, in any file.
  [[nodiscard]] std::uint64_t traffic(std::size_t stage) const;
  /// How long a stage ran that could not be told from the others, or that the shell ran itself.
  [[nodiscard]] Seconds unplaced_time() const { return unplaced_time_; }
  /// How long the last stage waited for a reader outside the pipeline.
  [[nodiscard]] Seconds output_wait() const { return output_wait_; }

 private:
  /// A child of the shell.
  struct Branch {
    explicit Branch(int process) : tree(process) {}

    ProcessTree tree;
    ShellChild child;
    StageTimes times;
    host::OtherFiles other_files;
    StageActivity activity = StageActivity::running;
    Seconds activity_began{};
    Seconds cpu{};
  };

  struct Pipe {
    PipeSide side;
    ByteCount count;
  };

  void find_stages(Seconds span);
  void read_ends(Branch& branch, const std::vector<std::string>& shell_files);
  void read_pipe(std::size_t index);
  StageReading account(std::size_t index, Seconds span);
  ChannelReading channel_reading(std::size_t index);

  int shell_;
  std::vector<StageText> texts_;
  host::ProcFile children_;
  /// In the order of their birth.
  std::list<Branch> branches_;
  /// Null until it is seen.
  std::vector<Branch*> stages_;
  /// Each follows the stage of the same number.
  std::vector<Pipe> pipes_;
  Graph graph_;
  Seconds time_{};
  std::uint64_t readings_ = 0;
  Seconds unplaced_time_{};
  Seconds output_wait_{};
};

}  // namespace weir::pipeline::shell

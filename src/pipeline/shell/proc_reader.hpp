/// Turns what /proc shows of a running shell into readings of its pipeline.
#pragma once

#include <set>

#include "pipeline/shell/byte_count.hpp"
#include "pipeline/shell/pipe_finder.hpp"

namespace weir::pipeline::shell {

class ProcReader {
 public:
  ProcReader(int shell, std::vector<StageText> texts);

  /// `time` is since the shell started. A stage that has not been seen has done nothing.
  Reading read(Seconds time);

  /// The stages and the pipes of the text come first.
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const TypedStages& typed() const { return finder_.typed(); }
  /// At the last reading.
  [[nodiscard]] std::size_t live_stages() const;
  [[nodiscard]] std::size_t running_threads() const { return running_threads_; }
  [[nodiscard]] bool has_seen(std::size_t stage) const { return !stages_[stage].processes.empty(); }
  [[nodiscard]] bool trusts_bytes(std::size_t pipe) const {
    return pipes_[pipe].count.is_trusted();
  }
  /// The bytes that a stage has read and written, in any file.
  [[nodiscard]] std::uint64_t traffic(std::size_t stage) const {
    return stages_[stage].traffic.read + stages_[stage].traffic.written;
  }
  /// How long it waited for a reader outside the pipeline.
  [[nodiscard]] Seconds output_wait(std::size_t stage) const { return stages_[stage].output_wait; }
  /// Those that were seen in it, up to some thousands.
  [[nodiscard]] const std::set<int>& processes_of(std::size_t stage) const {
    return stages_[stage].processes;
  }

 private:
  struct Account {
    StageSample sample;
    StageTimes times;
    host::Traffic traffic;
    host::OtherFiles other_files;
    std::set<int> processes;
    bool has_had_children = false;
    Seconds output_wait{};
    Seconds alone{};
    Doing doing;
    Seconds doing_since{};

    /// At this reading.
    std::size_t threads = 0;
    Seconds runnable{};
    bool hides_traffic = false;
    bool has_run = false;
    bool was_one_thread = true;
  };

  struct Pipe {
    ByteCount count;
    Seconds starved{};
    Seconds blocked{};
  };

  void bill(const StagedProcess& process);
  [[nodiscard]] std::vector<Doing> activities(Seconds span);
  StageReading account(std::size_t index, Seconds span, Doing doing, bool is_alone);
  [[nodiscard]] std::optional<ByteCount::Count> count_of(const std::vector<std::size_t>& stages,
                                                         bool writing) const;
  ChannelReading channel_reading(std::size_t index);

  StageFinder finder_;
  PipeFinder pipe_finder_;
  Graph graph_;
  std::vector<Account> stages_;
  std::vector<Pipe> pipes_;
  Seconds time_{};
  std::size_t running_threads_ = 0;
};

}  // namespace weir::pipeline::shell

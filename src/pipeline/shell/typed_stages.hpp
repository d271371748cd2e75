/// Finds, among the shell's children, the stages that the text has between its bars.
#pragma once

#include <list>

#include "pipeline/shell/placement.hpp"
#include "watch/proc/process_tree.hpp"

namespace weir::pipeline::shell {

/// A shell's child moves its pipes into place and becomes its program before it does anything else.
/// On a busy machine it can be seen many times until then. `cpu` is all that it has used.
bool has_settled(const host::ProcessStatus& status, Seconds cpu);

class TypedStages {
 public:
  /// If the text is one stage, that is the shell itself.
  TypedStages(int shell, std::vector<StageText> texts);

  struct Head {
    int process = 0;
    ShellChild child;
    Seconds cpu{};
    bool has_ended = false;
  };

  /// `span` is the time since the last reading.
  void find(std::span<const watch::ProcessReading* const> processes, Seconds span);

  [[nodiscard]] const std::vector<StageText>& texts() const { return texts_; }
  /// Null until it is seen.
  [[nodiscard]] const Head* head_of(std::size_t stage) const { return stages_[stage]; }
  /// The pipe that follows a stage; empty until it is seen.
  [[nodiscard]] std::string pipe_after(std::size_t stage) const;
  /// How long a stage ran that could not be told from the others, or that the shell ran itself.
  [[nodiscard]] Seconds unplaced_time() const { return unplaced_time_; }

 private:
  [[nodiscard]] bool is_whole(const Head& head) const;

  int shell_;
  std::vector<StageText> texts_;
  /// In the order of their birth.
  std::list<Head> heads_;
  std::vector<const Head*> stages_;
  Seconds unplaced_time_{};
};

}  // namespace weir::pipeline::shell

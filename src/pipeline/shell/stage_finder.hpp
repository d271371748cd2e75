/// Gives each process under the shell its stage.
///
/// The stages of the text come first. A process belongs to the stage of its parent, unless it is a
/// *step* and so a stage of its own: a program that a script or make runs, or a process that has a
/// pipe to another which it did not inherit. Steps that do the same job, one after the other or
/// for make, are one stage. What is over within one sample stays with its parent.
#pragma once

#include "pipeline/observation.hpp"
#include "pipeline/shell/command_line.hpp"
#include "pipeline/shell/typed_stages.hpp"

namespace weir::pipeline::shell {

struct StagedProcess {
  const watch::ProcessReading* reading = nullptr;
  /// Null for the shell, and once the parent has gone.
  StagedProcess* parent = nullptr;
  /// None for the shell and its other commands.
  std::optional<std::size_t> stage;
  /// The stage is its own, and not its parent's.
  bool leads = false;
  /// It became a step when it had only been forked.
  bool is_subshell = false;
  /// Each program that it runs is a step.
  bool runs_steps = false;
  /// A process of another stage is below it.
  bool has_steps = false;

  std::uint64_t sightings = 0;
  Seconds cpu{};
  /// What its status called it when its words were read.
  std::string program;
  CommandWords words;
  ProgramRole role = ProgramRole::ordinary;
  std::vector<host::PipeEnd> ends;
  /// It has run since its ends were read.
  bool may_have_other_ends = false;
  host::OtherFiles other_files;

  /// The stage of the child that ended last, and `sightings` then.
  std::optional<std::size_t> last_step;
  std::uint64_t last_step_ended = 0;

  [[nodiscard]] bool holds(const std::string& pipe, bool writes) const;
};

class StageFinder {
 public:
  StageFinder(int shell, std::vector<StageText> texts);

  /// Parents come before their children. They are good until the next reading.
  const std::vector<StagedProcess*>& read(Seconds span);

  /// The list only grows.
  [[nodiscard]] const std::vector<StageInfo>& stages() const { return stages_; }
  [[nodiscard]] const TypedStages& typed() const { return typed_; }

 private:
  struct Job {
    std::size_t stage = 0;
    CommandWords words;
  };

  void follow(const std::vector<const watch::ProcessReading*>& readings);
  static void look_at(StagedProcess& process);
  [[nodiscard]] bool has_a_pipe_of_its_own(const StagedProcess& process) const;
  [[nodiscard]] bool awaits_a_typed_stage(const StagedProcess& process) const;
  void place_step(StagedProcess& process);

  watch::ProcessTree tree_;
  TypedStages typed_;
  std::vector<StageInfo> stages_;
  std::map<int, StagedProcess> by_id_;
  std::vector<StagedProcess*> processes_;
  /// One job is several stages if it stands at several places in a pipeline.
  std::map<std::string, std::vector<Job>> jobs_;
};

}  // namespace weir::pipeline::shell

/// Records a shell's pipeline for as long as it has a stage, and makes a run of that at any time.
#pragma once

#include <weir/shell_pipeline.hpp>

#include "pipeline/cores.hpp"
#include "pipeline/recording.hpp"
#include "pipeline/shell/proc_reader.hpp"

namespace weir::pipeline::shell {

class ShellRecorder {
 public:
  /// `options` must outlive it. Throws MeasureError if the kernel does not show what it needs.
  ShellRecorder(int shell, std::vector<StageText> stages, const ShellPipelineOptions& options);

  /// `time` is since the shell started.
  void sample(Seconds time);

  [[nodiscard]] Seconds time_without_progress() const { return last_.time - moved_.time; }
  [[nodiscard]] std::size_t live_stages() const { return reader_.live_stages(); }
  [[nodiscard]] bool leaves_a_core() const {
    return static_cast<double>(reader_.running_threads()) + 1 <= cores_.count();
  }
  [[nodiscard]] Run run() const;
  [[nodiscard]] const ProcReader& reader() const { return reader_; }
  [[nodiscard]] std::string stall_report() const;

 private:
  void conclude(Run& run) const;

  const ShellPipelineOptions* options_;
  ProcReader reader_;
  AvailableCores cores_;
  Recorder recorder_;
  bool has_begun_ = false;
  bool was_live_ = false;
  Seconds length_{};
  Reading last_;
  /// The last reading that showed data moving, and the one before it.
  Reading moved_;
  Reading before_moving_;
};

}  // namespace weir::pipeline::shell

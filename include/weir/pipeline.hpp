/// Finds the stage that limits a program's own threads and queues, and what fixing it would gain.
///
///     weir::Pipeline pipeline{"ingest"};
///     const weir::Channel blocks = pipeline.channel("blocks", 8);
///     const weir::Channel rows = pipeline.channel("rows", 64);
///
///     // In each thread of a stage:
///     weir::Worker worker{pipeline.stage("parse")};
///     const weir::Input in = worker.input(blocks);
///     const weir::Output out = worker.output(rows);
///     while (auto block = in.pop([&] { return block_queue.pop(); })) {
///       const auto item = worker.item();
///       Rows parsed = parse(*block);
///       out.push([&] { row_queue.push(std::move(parsed)); });
///     }
///
/// The report goes to stderr when the pipeline ends. docs/pipeline-probes.md has more.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/clock.hpp>
#include <weir/pipeline_worker.hpp>
#include <weir/run.hpp>

namespace weir {

struct PipelineOptions {
  /// The caller's own settings, which are stored with the run.
  Fields configuration;
  /// How often channels and workers are looked at, on average: from 100 µs to 10 s. If absent,
  /// every 5 ms, and less often where that would take over 0.3% of a core.
  std::optional<Seconds> sampling_interval;

  /// Whether a report is printed on stderr.
  bool console = true;
  /// A file that each report replaces: .json, .html, .md or .csv.
  std::string file;
  /// Reports this often, as well as at the end; 0 for only then.
  Seconds report_every{0};

  /// Gives a stall report once a stage has stood still for this long; 0 for no watchdog.
  Seconds stall_after{0};
  /// Gives a stall report on this signal, such as SIGUSR1; 0 for none.
  int stall_signal = 0;
  /// Takes those reports in place of stderr. It runs on a thread of Weir's.
  std::function<void(const std::string&)> on_stall;

  /// Timing an item takes about 180 ns. With this, a stage that it would slow by over 0.4% has only
  /// some of its items timed, so its percentiles and maximum are of a sample. Without it, every
  /// item of 2 µs or more is timed.
  bool sample_busy_stages = true;
};

/// What the pass of Pipeline::find_spin_waits() found in a stage.
struct SpinWait {
  std::string stage;
  /// How much of its CPU time is a wait, from 0 to 1.
  double share = 0;
};

/// Any thread may call any member at any time. Stages, channels and workers may be added while it
/// runs. Bad names and options throw InputError.
class Pipeline {
 public:
  explicit Pipeline(std::string name, PipelineOptions options = {});
  /// Calls finish(), and prints any error.
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// The stage of this name, which is added if it is new. Stages that take turns on the same
  /// threads give the same `pool`.
  Stage stage(std::string_view name, std::string_view pool = {});
  /// The channel of this name, which is added if it is new. It stands for one of your queues, which
  /// holds `capacity` items; 0 is no limit.
  Channel channel(std::string_view name, std::uint64_t capacity);
  /// Adds to PipelineOptions::configuration.
  void configure(std::string_view key, Value value);

  /// The run so far, waits in progress included. It prints nothing.
  [[nodiscard]] Result result() const;
  /// Sends the run so far to the console and the file. Throws MeasureError if it cannot write.
  void report() const;
  /// Stops measuring and reports, the first time. Probes stay safe to use.
  Result finish();

  /// Who waits on whom right now, and whether that is a deadlock, a lost wake-up or neither.
  [[nodiscard]] std::string stall_report() const;

  /// A diagnostic pass, which takes about `time` and slows the pipeline meanwhile. It finds stages
  /// that spin on a device outside Worker::device_wait(), by pausing their threads with a signal.
  /// Reports then count that time as waiting.
  std::vector<SpinWait> find_spin_waits(Seconds time = Seconds{2});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir

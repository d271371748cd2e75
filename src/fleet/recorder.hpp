/// Takes the runs of a fleet's pairs as they come, keeps them on disk, and gives the verdict. It
/// measures nothing, and its memory is about 300 bytes a pair.
///
///     FleetRecorder recorder(setup, hosts);
///     for (const auto& round : rounds) {
///       for (const HostPair& pair : round) recorder.add(pair, measure(pair));
///       recorder.end_round();
///     }
///     for (auto pairs = recorder.suspects(); !pairs.empty(); pairs = recorder.suspects()) {
///       // The same, in rounds of disjoint pairs.
///     }
///     const Result result = recorder.finish();
#pragma once

#include "fleet/kind/document.hpp"
#include "fleet/kind/placement.hpp"
#include "fleet/summary.hpp"
#include "host/environment/pseudonyms.hpp"

namespace weir::fleet {

struct FleetHost {
  std::string name;
  /// The network interface that is measured; empty if that is not known.
  std::string interface;
  /// As environment() gives it. The result stores the first host's, and a few facts of the others.
  Fields environment;
};

struct FleetSetup {
  Pattern pattern = Pattern::all_pairs;
  /// Of every pair's run: "throughput" or "latency". They all have the same settings.
  std::string kind;
  /// What the pattern has in all, without second measurements.
  std::size_t planned_rounds = 0;
  std::size_t planned_runs = 0;
  /// The result document. From the start it holds the finished rounds. May be empty.
  std::filesystem::path file;
  /// If set, it gets the whole document at the end, a piece at a time.
  report::Sink write_document;
  bool anonymous = false;
  /// The arguments that take the measurement again.
  std::vector<std::string> command;
  /// Sentences for the summary.
  std::vector<std::string> notes;
  RankPlacement placement;
};

class FleetRecorder {
 public:
  /// Throws MeasureError if the file cannot be written.
  FleetRecorder(FleetSetup given, const std::vector<FleetHost>& hosts);

  /// A run as the link engine gave it, or a failed one with the reason in its notes. It belongs to
  /// the current round. After the first call of suspects() it counts as a second measurement.
  void add(HostPair pair, const Run& run);
  /// Puts the round on disk.
  void end_round();

  /// The pairs to measure next, after the pattern's last round; none once the verdict is settled,
  /// which mostly takes two passes and at most eight. They need not be of the pattern.
  /// Measure no two at once that share a host, even after an incast.
  [[nodiscard]] std::vector<HostPair> suspects();

  /// Replaces the file with the whole document. The first run is the summary, of kind "fleet". The
  /// pairs' runs follow, unless there are so many that they were folded into it. If the job was cut
  /// short, `stop_reason` says why. A file that could not be written is in save_error().
  [[nodiscard]] Result finish(std::string_view stop_reason = {});
  /// Empty if all is on disk.
  [[nodiscard]] const std::string& save_error() const { return save_error_; }

 private:
  Run& summary() { return result_.runs.front(); }
  void adopt_settings(const Run& run);
  void keep_whole(const PairPlace& place, Run run);
  void start_document();
  void save_rounds();
  const verdict::CellScores& updated_scores();
  void try_to(const std::function<void()>& save);

  FleetSetup setup_;
  bool is_abridged_;
  host::Pseudonyms names_;
  /// The summary, and the pairs' runs if they are whole.
  Result result_;
  PairTable table_;
  AbridgedRuns lines_;
  MergedRoundTrips round_trips_;
  std::optional<verdict::CellScores> scores_;
  std::optional<GrowingDocument> on_disk_;
  std::size_t saved_ = 0;
  std::string save_error_;
  bool has_settings_ = false;
  std::uint32_t round_ = 0;
  std::uint32_t pass_ = 0;
};

}  // namespace weir::fleet

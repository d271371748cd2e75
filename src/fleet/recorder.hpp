/// Takes the runs of a fleet's pairs as they come, keeps them on disk, and gives the verdict. It
/// measures nothing, and its memory is about 300 bytes a pair.
///
///     FleetRecorder recorder({.pattern = Pattern::ring, .kind = "throughput", .file =
///     "fleet.json"}, hosts); for (const auto& round : rounds) {
///       for (const HostPair& pair : round) recorder.add(pair, measure(pair));
///       recorder.end_round();
///     }
///     for (auto pairs = recorder.suspects(); !pairs.empty(); pairs = recorder.suspects()) {
///       // The same, in rounds of disjoint pairs.
///     }
///     const Result result = recorder.finish();
#pragma once

#include <filesystem>

#include <weir/fleet.hpp>

#include "fleet/kind/placement.hpp"

namespace weir::fleet {

/// One rank. Ranks of the same name share a host, and traffic between them crosses no link.
struct FleetHost {
  std::string name;
  /// The network interface that is measured; empty if that is not known.
  std::string interface;
  /// As environment() gives it. The result stores the first host's, and a few facts of the others.
  Fields environment;
};

/// Places in the list of hosts. The data flows from the sender; for latency, the requests do.
struct HostPair {
  std::size_t sender = 0;
  std::size_t receiver = 0;

  friend bool operator==(const HostPair&, const HostPair&) = default;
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
  /// Whether write_document() will be called.
  bool prints_document = false;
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
  FleetRecorder(FleetSetup setup, const std::vector<FleetHost>& hosts);
  FleetRecorder(const FleetRecorder&) = delete;
  FleetRecorder& operator=(const FleetRecorder&) = delete;
  ~FleetRecorder();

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
  [[nodiscard]] const std::string& save_error() const;
  /// After finish(): the whole document, a piece at a time.
  void write_document(const std::function<void(std::string_view)>& write) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::fleet

/// Measures the links among the ranks of an MPI job, and names the bad host or link. The program is
/// started with mpirun or srun, and need not link MPI. docs/fleet.md describes the options.
///
///     weir::Fleet fleet;
///     weir::FleetOptions options;
///     options.pattern = weir::Pattern::ring;
///     const weir::FleetResult found = fleet.measure(options);
///     if (fleet.rank() == 0) std::fputs(weir::to_console(found.result).c_str(), stdout);
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/server.hpp>

namespace weir {

enum class Pattern { pairs, ring, incast, all_pairs, last = all_pairs };

/// The options of a link are for each pair, and `seconds` is 1 by default. `port` is where each
/// host listens. `host`, `bind`, `token`, `server_device` and `all_sizes` do not apply.
struct FleetOptions : LatencyOptions {
  Pattern pattern = Pattern::all_pairs;
  /// Round trips, in place of throughput.
  bool latency = false;
  /// The host that all others send to in an incast: its name, or a rank on it. By default rank 0's.
  std::string receiver;

  /// These pick the network: "ib0", "10.1.0.0/16". By default it is the one that most hosts are on.
  std::string interface;
  std::string subnet;
  std::optional<PortRange> data_ports;
  /// Bytes for the runs that one host serves at once. By default all that it or its cgroup has.
  std::optional<std::uint64_t> max_memory;

  /// The rest counts on rank 0 only. This file is the result document, from the first round on.
  std::string out;
  bool anonymous = false;
  /// Stored in the result, as the arguments that take it again.
  std::vector<std::string> command;
  /// Gets the whole document at the end, a piece at a time.
  std::function<void(std::string_view)> write_document;
  /// Hears, in place of `watch.on_step`, of the runs that are added to check suspects.
  std::function<void(const std::string&)> on_checks;
};

struct FleetResult {
  /// The first run is the summary with the verdict, of kind "fleet". The pairs' runs follow.
  Result result;
  /// Why `out` could not be written, if so.
  std::string save_error;
};

/// This process's part in the job. Every rank makes one, and makes the same calls on it, from a
/// thread that may call MPI. Its other threads never call MPI.
class Fleet {
 public:
  /// Starts MPI unless the program has, and then also ends it when destroyed. It raises the soft
  /// limit on open files. Throws InputError if no launcher that fits has started this process, and
  /// MeasureError if MPI is not installed.
  Fleet();
  /// For a program that has started MPI: only the ranks of `MPI_Comm_c2f(communicator)`.
  explicit Fleet(int communicator);
  ~Fleet();

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  /// Only rank 0 gets a result, and only there is `watch.on_step` called, for each round. An
  /// interrupt on any rank ends it on all, with the finished rounds. InputError and MeasureError
  /// are thrown on every rank alike; a pair that fails is a failed run, and no error.
  FleetResult measure(const FleetOptions& options, const Watch& watch = {});
  /// In place of measure(), on a rank that cannot take part: every rank throws this error.
  [[noreturn]] void refuse(const std::exception& error);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir

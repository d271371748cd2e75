/// The objects of iperf3's JSON, from what the ends counted. Its text is made from them too. A
/// figure that nobody measured is null, where iperf3 writes 0.
#pragma once

#include "link/iperf3/tally.hpp"
#include "link/iperf3/wire.hpp"
#include "link/plan.hpp"

namespace weir::link::iperf3 {

/// Whose output it is.
struct Viewpoint {
  TestSettings settings;
  Side side = Side::client;
  /// A descriptor for each lane, by which iperf3 names its streams.
  std::vector<int> sockets;

  [[nodiscard]] bool sends(std::size_t lane) const {
    return settings.server_sends(lane) == (side == Side::server);
  }
  /// What the keys of the sums end in.
  [[nodiscard]] std::string suffix(std::size_t lane) const {
    return lane >= settings.streams ? "_bidir_reverse" : "";
  }
};

/// The stretch between two tallies. Its times count from `origin`.
Fields interval_figures(const Viewpoint& view, Seconds origin, const Tallies& from,
                        const Tallies& to, bool omitted);

/// Of a stream that this end sends, over the intervals that are not omitted.
struct SenderExtremes {
  SenderState most;
  std::uint64_t least_round_trip = UINT64_MAX;
  std::uint64_t round_trip_sum = 0;
  std::uint64_t count = 0;

  void add(const SenderState& state);
};

/// What an end knows of a stream beyond the results that it sends.
struct StreamExtras {
  SenderExtremes tcp;
  std::uint64_t reordered = 0;
};

/// What was sent and what was received, of a stream or of all that go one way.
struct BothEnds {
  Fields sent;
  Fields received;
};

struct FlowSummary {
  std::size_t first_lane = 0;
  std::vector<BothEnds> streams;
  BothEnds sum;
};

struct TestSummary {
  std::vector<FlowSummary> flows;
  /// The document's `end`.
  Fields end;
};

/// `peer` is null if its results never came.
TestSummary summary_figures(const Viewpoint& view, const TestResults& own, const TestResults* peer,
                            const std::vector<StreamExtras>& extras);

}  // namespace weir::link::iperf3

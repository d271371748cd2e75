/// The client's view of a run as it goes: it keeps the time line, tells its caller of each
/// interval, and gives up on traffic that will never come.
#pragma once

#include <deque>

#include "link/record.hpp"
#include "link/session/coordinator.hpp"
#include "link/session/return_probe.hpp"

namespace weir::link {

class ClientFollower final : public RunFollower {
 public:
  /// It fills the time line of `record`, whose plan must be final.
  ClientFollower(Record& record, const Watch& watch, Seconds patience, const Ends& ends);

  void take(Side side, const Moment& moment) override;
  std::string review(const Condition& condition) override;
  /// Tells of the intervals that only one end has finished.
  void finish();

 private:
  /// One end's moments, merged into intervals.
  struct Intervals {
    /// The end of the last that was told, and those of the later ones.
    std::optional<Moment> told;
    std::deque<Moment> waiting;
    /// Whether the last that waits is whole.
    bool is_whole = true;

    [[nodiscard]] bool has_whole() const { return waiting.size() > (is_whole ? 0 : 1); }
  };

  [[nodiscard]] std::int64_t interval_of(const Moment& moment) const;
  void tell_next();
  void await_return(Seconds silence);

  Record& record_;
  const Watch& watch_;
  Seconds patience_;
  std::int64_t ticks_an_interval_;
  ReturnProbe probe_;
  Intervals client_;
  Intervals server_;
  Seconds time_{};
  bool was_silent_ = false;
  /// After an outage, the traffic and the news of it need time to resume.
  Seconds doubt_until_ = Seconds::min();
};

}  // namespace weir::link

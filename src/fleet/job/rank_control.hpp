/// Rank 0's side of the messages: it waits for the ranks that owe it an answer, and for no rank for
/// ever.
#pragma once

#include <set>

#include "fleet/job/job_plan.hpp"
#include "fleet/job/rank_worker.hpp"

namespace weir::fleet {

class RankControl {
 public:
  /// Thrown out of a wait, when any rank has been interrupted.
  struct Interruption {};

  explicit RankControl(RankWorker& worker);

  [[nodiscard]] std::size_t ranks() const { return heard_.size(); }

  /// The rank owes an answer from now on. It may be silent for that many times the usual timeout.
  void expect(std::size_t rank, double timeouts = 1);
  void ask(std::size_t rank, const RankMessage& message);
  [[nodiscard]] std::size_t owed() const { return owing_.size(); }

  struct Reply {
    std::size_t rank = 0;
    /// Nothing if the rank has fallen silent. It is then not heard again.
    std::optional<RankMessage> message;
  };
  /// Call it only while answers are owed. A rank that has answered may add a RunReport unasked.
  Reply next();

  /// For when a rank may have died: gives the launcher time to interrupt the job, and sends
  /// nothing. Open MPI does not come back from a message to a dead rank, so the result would not be
  /// finished.
  void await_launcher();

  /// After an Interruption. A launcher that loses a rank interrupts all the others: these are the
  /// ranks that did not tell of that soon, if most did.
  std::vector<std::size_t> missing_at_interruption();

  /// Ends the job on every other rank, and leaves no message under way.
  void end_job(const std::optional<RankError>& problem);

 private:
  std::optional<Reply> listen();
  std::optional<std::size_t> find_silent();

  RankWorker& worker_;
  std::vector<Seconds> heard_;
  std::set<std::size_t> owing_;
  std::set<std::size_t> silent_;
  std::set<std::size_t> interrupted_;
  Seconds last_look_{};
  Seconds last_sign_{};
  bool is_ending_ = false;
};

/// Every pair is set up, then all start together, then all report.
///
/// Each pair's "sender" connects to its "receiver", whichever way the data then goes. Returns a
/// report for each pair, in their order. A participant that falls silent gets a fault. At most
/// `most_arriving` pairs are being set up with one server at a time.
std::vector<RunReport> run_batch(RankControl& control, std::span<Participant> participants,
                                 const PairBatch& batch, std::size_t most_arriving);

}  // namespace weir::fleet

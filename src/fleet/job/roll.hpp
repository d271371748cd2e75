/// Rank 0's side of the letters: it waits for the ranks that owe it an answer, and for no rank for
/// ever.
#pragma once

#include <set>

#include "fleet/job/member.hpp"

namespace weir::fleet {

class Roll {
 public:
  /// Thrown out of a wait, when any rank has been interrupted.
  struct Interruption {};

  explicit Roll(Member& member);

  [[nodiscard]] std::size_t ranks() const { return heard_.size(); }

  /// The rank owes an answer from now on. It may be silent for that many times the usual patience.
  void expect(std::size_t rank, double patiences = 1);
  void ask(std::size_t rank, const Message& message);
  [[nodiscard]] std::size_t owed() const { return owing_.size(); }

  struct Answer {
    std::size_t rank = 0;
    /// Nothing if the rank has fallen silent. It is then not heard again.
    std::optional<Message> message;
  };
  /// Call it only while answers are owed. A rank that has answered may add a Report unasked.
  Answer next();

  /// Ends the job on every other rank, and leaves no letter under way.
  void dismiss(const std::optional<Problem>& problem);

 private:
  std::optional<std::size_t> find_silent();

  Member& member_;
  std::vector<Seconds> heard_;
  std::set<std::size_t> owing_;
  std::set<std::size_t> silent_;
  Seconds last_look_{};
  Seconds last_sign_{};
  bool dismissing_ = false;
};

}  // namespace weir::fleet

#include "fleet/job/rank_control.hpp"

namespace weir::fleet {

RankControl::RankControl(RankWorker& worker) : worker_(worker), heard_(worker.messenger().size()) {}

void RankControl::expect(std::size_t rank, double timeouts) {
  owing_.insert(rank);
  heard_[rank] = worker_.slept() + (timeouts - 1) * worker_.timeout();
}

void RankControl::ask(std::size_t rank, const RankMessage& message) {
  worker_.send(rank, message);
  expect(rank);
}

RankControl::Reply RankControl::next() {
  while (true) {
    if (const std::optional<std::size_t> rank = find_silent()) {
      owing_.erase(*rank);
      silent_.insert(*rank);
      worker_.messenger().give_up();
      return {*rank};
    }
    if (!is_ending_ && worker_.slept() - last_sign_ > worker_.timeout()) {
      last_sign_ = worker_.slept();
      for (std::size_t rank = 1; rank < ranks(); ++rank) {
        if (!silent_.contains(rank)) worker_.send(rank, KeepAlive{});
      }
    }
    std::optional<ReceivedMessage> received = worker_.step();
    if (!received || silent_.contains(received->from)) continue;
    heard_[received->from] = worker_.slept();
    const RankMessage& message = received->message;
    if (is_ending_ && !std::holds_alternative<JobEnded>(message)) continue;
    if (std::holds_alternative<RankInterrupted>(message)) throw Interruption{};
    if (std::holds_alternative<KeepAlive>(message)) continue;
    owing_.erase(received->from);
    return {received->from, std::move(received->message)};
  }
}

std::optional<std::size_t> RankControl::find_silent() {
  if (worker_.slept() - last_look_ < worker_.timeout() / 10) return std::nullopt;
  for (const std::size_t rank : owing_) {
    if (worker_.slept() - heard_[rank] > worker_.timeout()) return rank;
  }
  last_look_ = worker_.slept();
  return std::nullopt;
}

void RankControl::end_job(const std::optional<RankError>& problem) {
  is_ending_ = true;
  owing_.clear();
  worker_.stop_working();
  // Its own comes after all that it has sent to itself.
  ask(0, JobEnded{});
  for (std::size_t rank = 1; rank < ranks(); ++rank) {
    worker_.send(rank, EndJob{problem});
    if (!silent_.contains(rank)) expect(rank);
  }
  while (owed() > 0) next();
}

}  // namespace weir::fleet

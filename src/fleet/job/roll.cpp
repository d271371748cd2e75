#include "fleet/job/roll.hpp"

namespace weir::fleet {

Roll::Roll(Member& member) : member_(member), heard_(member.mailbox().size()) {}

void Roll::expect(std::size_t rank, double patiences) {
  owing_.insert(rank);
  heard_[rank] = member_.slept() + (patiences - 1) * member_.patience();
}

void Roll::ask(std::size_t rank, const Message& message) {
  member_.send(rank, message);
  expect(rank);
}

Roll::Answer Roll::next() {
  while (true) {
    if (const std::optional<std::size_t> rank = find_silent()) {
      owing_.erase(*rank);
      silent_.insert(*rank);
      member_.mailbox().give_up();
      return {*rank};
    }
    if (!dismissing_ && member_.slept() - last_sign_ > member_.patience()) {
      last_sign_ = member_.slept();
      for (std::size_t rank = 1; rank < ranks(); ++rank) {
        if (!silent_.contains(rank)) member_.send(rank, Alive{});
      }
    }
    std::optional<Mail> mail = member_.step();
    if (!mail || silent_.contains(mail->from)) continue;
    heard_[mail->from] = member_.slept();
    const Message& message = mail->message;
    if (dismissing_ && !std::holds_alternative<Gone>(message)) continue;
    if (std::holds_alternative<Interrupted>(message)) throw Interruption{};
    if (std::holds_alternative<Alive>(message)) continue;
    owing_.erase(mail->from);
    return {mail->from, std::move(mail->message)};
  }
}

std::optional<std::size_t> Roll::find_silent() {
  if (member_.slept() - last_look_ < member_.patience() / 10) return std::nullopt;
  for (const std::size_t rank : owing_) {
    if (member_.slept() - heard_[rank] > member_.patience()) return rank;
  }
  last_look_ = member_.slept();
  return std::nullopt;
}

void Roll::dismiss(const std::optional<Problem>& problem) {
  dismissing_ = true;
  owing_.clear();
  member_.resign();
  // Its own comes after all that it has sent to itself.
  ask(0, Gone{});
  for (std::size_t rank = 1; rank < ranks(); ++rank) {
    member_.send(rank, Dismissal{problem});
    if (!silent_.contains(rank)) expect(rank);
  }
  while (owed() > 0) next();
}

}  // namespace weir::fleet

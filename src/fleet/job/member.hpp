/// What every rank does, rank 0 too: it serves the others, and measures with whom it is told.
/// Between letters it sleeps.
#pragma once

#include <weir/fleet.hpp>

#include "fleet/job/errand.hpp"
#include "fleet/job/mailbox.hpp"

namespace weir::fleet {

struct Mail {
  std::size_t from = 0;
  Message message;
};

class Member {
 public:
  /// Rank 0 takes a rank for gone that owes it an answer, and is silent for `patience`.
  Member(Mailbox& mailbox, const FleetOptions& options, const Watch& watch, Seconds patience);

  void send(std::size_t to, const Message& message) { mailbox_.send(to, encode(message)); }
  /// Carries out one order, or sleeps briefly. Returns any other letter.
  std::optional<Mail> step();
  /// On the other ranks: steps until it is dismissed, and returns the job's error if it had one.
  std::optional<Problem> follow();
  /// From now on it takes no orders, and sends nothing by itself.
  void resign() { resigned_ = true; }

  /// Time spent asleep in step(). Unlike the clock, it stands still while the job is suspended.
  [[nodiscard]] Seconds slept() const { return slept_; }
  [[nodiscard]] Seconds patience() const { return patience_; }
  [[nodiscard]] Mailbox& mailbox() const { return mailbox_; }

 private:
  Serving take_post(const Post& post);
  void take_order(const Order& order);
  void tell_news();
  void sleep();

  Mailbox& mailbox_;
  const FleetOptions& options_;
  const Watch& watch_;
  Seconds patience_;

  Seconds slept_{};
  Seconds last_letter_{};
  Seconds last_told_{};
  bool awaits_go_ = false;
  bool resigned_ = false;
  bool told_interrupt_ = false;
  Post post_;
  host::Event event_;
  std::optional<Server> server_;
  std::optional<Errand> errand_;
};

}  // namespace weir::fleet

/// What every rank does, rank 0 too: it serves the others, and measures with whom it is told.
/// Between messages it sleeps.
#pragma once

#include <weir/fleet.hpp>

#include "fleet/job/messages.hpp"
#include "fleet/job/messenger.hpp"
#include "host/event.hpp"

namespace weir::fleet {

class BackgroundRun;

struct ReceivedMessage {
  std::size_t from = 0;
  RankMessage message;
};

class RankWorker {
 public:
  /// Rank 0 takes a rank for gone that owes it an answer, and is silent for `timeout`.
  RankWorker(Messenger& messenger, const FleetOptions& options, const Watch& watch,
             Seconds timeout);
  ~RankWorker();

  void send(std::size_t to, const RankMessage& message) { messenger_.send(to, encode(message)); }
  /// Carries out one order, or sleeps briefly. Returns any other message.
  std::optional<ReceivedMessage> step();
  /// On the other ranks: steps until rank 0 ends the job, and returns the job's error if it had
  /// one.
  std::optional<RankError> follow();
  /// From now on it takes no orders, and sends nothing by itself.
  void stop_working() { has_stopped_ = true; }

  /// Time spent asleep in step(). Unlike the clock, it stands still while the job is suspended.
  [[nodiscard]] Seconds slept() const { return slept_; }
  [[nodiscard]] Seconds timeout() const { return timeout_; }
  [[nodiscard]] Messenger& messenger() const { return messenger_; }

 private:
  ServerStarted start_server(const StartServer& request);
  void prepare_run(const PrepareRun& order);
  void send_updates();
  void sleep();

  Messenger& messenger_;
  const FleetOptions& options_;
  const Watch& watch_;
  Seconds timeout_;

  Seconds slept_{};
  Seconds last_message_{};
  Seconds last_told_{};
  bool awaits_start_ = false;
  bool has_stopped_ = false;
  bool told_interrupt_ = false;
  StartServer server_request_;
  host::Event event_;
  std::optional<Server> server_;
  std::unique_ptr<BackgroundRun> run_;
};

}  // namespace weir::fleet

#include "fleet/job/rank_control.hpp"

#include <deque>
#include <map>
#include <utility>

#include <fmt/format.h>

namespace weir::fleet {
namespace {

class BatchRunner {
 public:
  BatchRunner(RankControl& control, std::span<Participant> participants, const PairBatch& batch)
      : control_(control),
        participants_(participants),
        batch_(batch),
        reports_(batch.size()),
        machines_(participants.size()),
        queues_(participants.size()) {
    for (const Participant& participant : participants) ++machines_[participant.machine].hosts;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const Participant& client = participants[batch[index].sender];
      const Participant& server = participants[batch[index].receiver];
      if (const std::string& fault = client.fault.empty() ? server.fault : client.fault;
          !fault.empty()) {
        reports_[index].problem = {fault};
        continue;
      }
      ++machines_[client.machine].clients;
      ++machines_[server.machine].servers;
      queues_[batch[index].receiver].push_back(index);
    }
  }

  std::vector<RunReport> run(std::size_t most_arriving) {
    for (std::size_t server = 0; server < queues_.size(); ++server) {
      for (std::size_t count = 0; count < most_arriving && !queues_[server].empty(); ++count) {
        prepare_next(server);
      }
    }
    while (control_.owed() > 0) take_answer();
    for (const std::size_t rank : std::exchange(ready_, {})) control_.ask(rank, StartRun{});
    while (control_.owed() > 0) take_answer();
    return std::move(reports_);
  }

 private:
  struct Machine {
    std::uint64_t hosts = 0;
    std::uint64_t clients = 0;
    std::uint64_t servers = 0;
  };

  void prepare_next(std::size_t receiver) {
    const std::size_t index = queues_[receiver].front();
    queues_[receiver].pop_front();
    const Participant& client = participants_[batch_[index].sender];
    const Participant& server = participants_[receiver];
    const Machine& near = machines_[client.machine];
    const Machine& far = machines_[server.machine];
    pair_of_rank_[client.rank] = index;
    control_.ask(client.rank, PrepareRun{server.address.ip,
                                         server.port,
                                         {near.hosts, near.clients + near.servers, near.clients},
                                         {far.hosts, far.clients + far.servers, far.servers}});
  }

  void take_answer() {
    auto [rank, message] = control_.next();
    const std::size_t index = pair_of_rank_.at(rank);
    ready_.erase(rank);
    if (!message) {
      Participant& client = participants_[batch_[index].sender];
      client.fault = fmt::format("{} (rank {}) has stopped answering", client.name, rank);
      reports_[index].problem = {client.fault};
    } else if (auto* report = std::get_if<RunReport>(&*message)) {
      reports_[index] = std::move(*report);
    } else {
      ready_.insert(rank);
    }
    if (!queues_[batch_[index].receiver].empty()) prepare_next(batch_[index].receiver);
  }

  RankControl& control_;
  std::span<Participant> participants_;
  const PairBatch& batch_;
  std::vector<RunReport> reports_;
  std::vector<Machine> machines_;
  /// For each server, the pairs that have no order yet.
  std::vector<std::deque<std::size_t>> queues_;
  std::map<std::size_t, std::size_t> pair_of_rank_;
  std::set<std::size_t> ready_;
};

}  // namespace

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
    if (std::optional<Reply> reply = listen()) return std::move(*reply);
  }
}

std::optional<RankControl::Reply> RankControl::listen() {
  std::optional<ReceivedMessage> received = worker_.step();
  if (!received || silent_.contains(received->from)) return std::nullopt;
  heard_[received->from] = worker_.slept();
  const RankMessage& message = received->message;
  if (is_ending_ && !std::holds_alternative<JobEnded>(message)) return std::nullopt;
  if (std::holds_alternative<RankInterrupted>(message)) {
    interrupted_.insert(received->from);
    throw Interruption{};
  }
  if (std::holds_alternative<KeepAlive>(message)) return std::nullopt;
  owing_.erase(received->from);
  return Reply{received->from, std::move(received->message)};
}

void RankControl::await_launcher() {
  // mpirun interrupts the others a second after it has lost a rank.
  for (const Seconds end = worker_.slept() + Seconds{2}; worker_.slept() < end;) listen();
}

std::optional<std::size_t> RankControl::find_silent() {
  if (worker_.slept() - last_look_ < worker_.timeout() / 10) return std::nullopt;
  for (const std::size_t rank : owing_) {
    if (worker_.slept() - heard_[rank] > worker_.timeout()) return rank;
  }
  last_look_ = worker_.slept();
  return std::nullopt;
}

std::vector<std::size_t> RankControl::missing_at_interruption() {
  // mpirun kills the ranks a second after it has interrupted them, and the result is yet to be
  // saved.
  const Seconds end = worker_.slept() + Seconds{0.25};
  while (interrupted_.size() < ranks() && worker_.slept() < end) {
    const std::optional<ReceivedMessage> received = worker_.step();
    if (received && std::holds_alternative<RankInterrupted>(received->message)) {
      interrupted_.insert(received->from);
    }
  }
  std::vector<std::size_t> missing;
  for (std::size_t rank = 1; rank < ranks() && 2 * interrupted_.size() > ranks(); ++rank) {
    if (!interrupted_.contains(rank)) missing.push_back(rank);
  }
  return missing;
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

std::vector<RunReport> run_batch(RankControl& control, std::span<Participant> participants,
                                 const PairBatch& batch, std::size_t most_arriving) {
  return BatchRunner{control, participants, batch}.run(most_arriving);
}

}  // namespace weir::fleet

#include "fleet/job/turn.hpp"

#include <deque>
#include <map>
#include <utility>

#include <fmt/core.h>

namespace weir::fleet {
namespace {

class TurnTaker {
 public:
  TurnTaker(Roll& roll, std::span<Station> stations, const Turn& turn)
      : roll_(roll),
        stations_(stations),
        turn_(turn),
        reports_(turn.size()),
        machines_(stations.size()),
        queues_(stations.size()) {
    for (const Station& station : stations) ++machines_[station.machine].hosts;
    for (std::size_t index = 0; index < turn.size(); ++index) {
      const Station& client = stations[turn[index].sender];
      const Station& server = stations[turn[index].receiver];
      if (const std::string& fault = client.fault.empty() ? server.fault : client.fault;
          !fault.empty()) {
        reports_[index].problem = {fault};
        continue;
      }
      ++machines_[client.machine].clients;
      ++machines_[server.machine].servers;
      queues_[turn[index].receiver].push_back(index);
    }
  }

  std::vector<Report> take(std::size_t most_arriving) {
    for (std::size_t server = 0; server < queues_.size(); ++server) {
      for (std::size_t count = 0; count < most_arriving && !queues_[server].empty(); ++count) {
        order_next(server);
      }
    }
    while (roll_.owed() > 0) take_answer();
    for (const std::size_t rank : std::exchange(ready_, {})) roll_.ask(rank, Go{});
    while (roll_.owed() > 0) take_answer();
    return std::move(reports_);
  }

 private:
  struct Machine {
    std::uint64_t hosts = 0;
    std::uint64_t clients = 0;
    std::uint64_t servers = 0;
  };

  void order_next(std::size_t receiver) {
    const std::size_t index = queues_[receiver].front();
    queues_[receiver].pop_front();
    const Station& client = stations_[turn_[index].sender];
    const Station& server = stations_[receiver];
    const Machine& near = machines_[client.machine];
    const Machine& far = machines_[server.machine];
    pair_of_rank_[client.rank] = index;
    roll_.ask(client.rank, Order{server.attachment.address,
                                 server.port,
                                 {near.hosts, near.clients + near.servers, near.clients},
                                 {far.hosts, far.clients + far.servers, far.servers}});
  }

  void take_answer() {
    auto [rank, message] = roll_.next();
    const std::size_t index = pair_of_rank_.at(rank);
    ready_.erase(rank);
    if (!message) {
      Station& client = stations_[turn_[index].sender];
      client.fault = fmt::format("{} (rank {}) has stopped answering", client.name, rank);
      reports_[index].problem = {client.fault};
    } else if (auto* report = std::get_if<Report>(&*message)) {
      reports_[index] = std::move(*report);
    } else {
      ready_.insert(rank);
    }
    if (!queues_[turn_[index].receiver].empty()) order_next(turn_[index].receiver);
  }

  Roll& roll_;
  std::span<Station> stations_;
  const Turn& turn_;
  std::vector<Report> reports_;
  std::vector<Machine> machines_;
  /// For each server, the pairs that have no order yet.
  std::vector<std::deque<std::size_t>> queues_;
  std::map<std::size_t, std::size_t> pair_of_rank_;
  std::set<std::size_t> ready_;
};

}  // namespace

std::vector<Report> take_turn(Roll& roll, std::span<Station> stations, const Turn& turn,
                              std::size_t most_arriving) {
  return TurnTaker{roll, stations, turn}.take(most_arriving);
}

}  // namespace weir::fleet

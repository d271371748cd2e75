/// A made-up fleet, which gives a FleetRecorder the runs that the link engine would.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include <fmt/format.h>

#include "fleet/kind/keys.hpp"
#include "fleet/recorder.hpp"

namespace weir::fleet::simulation {

inline constexpr std::size_t any = SIZE_MAX;

/// What happens to the traffic from `sender` to `receiver`.
struct Fault {
  std::size_t sender = any;
  std::size_t receiver = any;
  double speed = 1;
  double loss = 0;
  bool fails = false;
  /// The share of runs in which it shows.
  double chance = 1;
  /// How many hosts it covers, from each of the two on.
  std::size_t senders = 1;
  std::size_t receivers = 1;
  std::size_t first_round = 0;

  [[nodiscard]] bool covers(HostPair pair) const {
    return (sender == any || pair.sender - sender < senders) &&
           (receiver == any || pair.receiver - receiver < receivers);
  }
};

struct Model {
  std::size_t hosts = 8;
  std::string pattern = "all-pairs";
  std::vector<Fault> faults;
  bool latency = false;
  /// Round trips wait behind a load, which meets the faults of the way there only.
  bool loaded = false;
  bool udp = false;
  /// At 10 Gbit/s, which is also what a healthy link carries at most.
  bool paced = false;
  /// Standard deviations, as shares: from run to run, and for good from one link or host to
  /// another.
  double noise = 0.02;
  double lasting_noise = 0.01;
  /// The share of runs that something else on a machine spoils.
  double flukes = 0.01;
  /// The first host of each rack but the first, and the speed from one rack to another.
  std::vector<std::size_t> racks;
  double far_speed = 0.5;
  /// Only the first of them measures.
  std::size_t ranks_on_a_host = 1;
  unsigned seed = 1;
};

class SimulatedFleet {
 public:
  explicit SimulatedFleet(Model model) : model_(std::move(model)), random_(model_.seed) {
    for (std::size_t rank = 0; rank < model_.hosts; ++rank) {
      const Fields nic{{"name", "eth0"},
                       {"mtu", 9000},
                       {"firmware", "22.39.1002"},
                       {"speed_bits_per_second", 10'000'000'000}};
      hosts.push_back({fmt::format("node{}", rank),
                       "eth0",
                       {{"kernel", Fields{{"release", "6.1.0-18"}}},
                        {"network", Fields{{"interfaces", List{nic}}}}}});
    }
    const std::size_t count = model_.hosts;
    setup.pattern = static_cast<Pattern>(fleet_kind().pattern.value_of(model_.pattern).value());
    setup.placement = {count * model_.ranks_on_a_host, count, count};
    setup.kind = model_.latency ? "latency" : "throughput";
    setup.planned_rounds = model_.pattern == "all-pairs" ? count - 1 : 1;
    setup.planned_runs = setup.planned_rounds * count;
  }

  [[nodiscard]] std::vector<HostPair> round(std::size_t number) const {
    std::vector<HostPair> pairs;
    for (std::size_t host = 0; host < model_.hosts; ++host) {
      const std::size_t other = model_.pattern == "incast"  ? 0
                                : model_.pattern == "pairs" ? host ^ 1
                                                            : (host + number + 1) % model_.hosts;
      if (other != host && other < model_.hosts) pairs.push_back({host, other});
    }
    return pairs;
  }

  /// The pattern, and then the suspects until there are none.
  void measure(FleetRecorder& recorder) {
    for (std::size_t number = 0; number < setup.planned_rounds; ++number) {
      measure(recorder, round(number), model_.pattern == "incast");
    }
    for (auto pairs = recorder.suspects(); !pairs.empty(); pairs = recorder.suspects()) {
      checks.push_back(pairs);
      measure(recorder, pairs, false);
    }
  }

  void measure(FleetRecorder& recorder, const std::vector<HostPair>& pairs,
               bool is_crowded = false) {
    for (const HostPair& pair : pairs) {
      const Run made = run(pair, is_crowded);
      around_each_run([&] { recorder.add(pair, made); });
    }
    around_each_run([&] { recorder.end_round(); });
    ++rounds_;
  }

  Result result() {
    FleetRecorder recorder{setup, hosts};
    measure(recorder);
    return recorder.finish();
  }

  Run run(HostPair pair, bool is_crowded) {
    Fault all = faults_on(pair);
    // A round trip crosses the way back too.
    if (const Fault back = faults_on({pair.receiver, pair.sender});
        model_.latency && !model_.loaded) {
      all = {any, any, all.speed * back.speed, all.loss + back.loss, all.fails || back.fails};
    }
    if (all.fails)
      return {setup.kind, "tcp", Status::failed, {"Cannot connect: no route to host."}};
    if (happens(model_.flukes)) all.speed *= std::uniform_real_distribution{0.2, 0.9}(random_);
    const auto rack_of = [&](std::size_t host) {
      return std::ranges::upper_bound(model_.racks, host);
    };
    if (rack_of(pair.sender) != rack_of(pair.receiver)) all.speed *= model_.far_speed;
    if (is_crowded)
      all.speed *= std::exp(0.2 * normal_(random_)) / static_cast<double>(model_.hosts);
    const double lasting = fixed_noise(pair.sender * model_.hosts + pair.receiver) +
                           fixed_noise(~pair.sender) + fixed_noise(~pair.receiver - model_.hosts);
    const double noise = std::exp(model_.noise * normal_(random_) + model_.lasting_noise * lasting);
    Run made{setup.kind, model_.udp ? "udp/size:1448" : "tcp/size:1448"};
    made.parameters = {{"transport", model_.udp ? "udp" : "tcp"},
                       {"host", hosts[pair.receiver].name}};
    if (model_.loaded) made.parameters["load_size"] = 1448;
    if (model_.latency) {
      add_round_trips(made, 20e3 / (all.speed * noise), all.loss, pair.sender);
    } else {
      add_traffic(made, model_.paced ? std::min(all.speed, 1.0) : all.speed * noise, all.loss);
    }
    if (edit) edit(made);
    return made;
  }

  std::vector<FleetHost> hosts;
  FleetSetup setup;
  /// What each pass asked for.
  std::vector<std::vector<HostPair>> checks;
  std::function<void(Run&)> edit;
  /// Lets a benchmark time the recorder without the simulation.
  std::function<void(const std::function<void()>&)> around_each_run = [](const auto& call) {
    call();
  };

 private:
  bool happens(double chance) { return std::bernoulli_distribution{chance}(random_); }

  /// Normal, and always the same for one `thing`.
  [[nodiscard]] double fixed_noise(std::size_t thing) const {
    std::uint64_t bits = (thing + (std::uint64_t{model_.seed} << 40)) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9;
    bits ^= bits >> 29;
    const auto share = [](std::uint64_t half) {
      return (static_cast<double>(half) + 0.5) / 0x1p32;
    };
    return std::sqrt(-2 * std::log(share(bits >> 32))) *
           std::cos(2 * M_PI * share(bits & 0xFFFFFFFF));
  }

  Fault faults_on(HostPair pair) {
    Fault all;
    for (const Fault& fault : model_.faults) {
      if (rounds_ < fault.first_round || !fault.covers(pair) || !happens(fault.chance)) continue;
      all = {any, any, std::min(all.speed, fault.speed), all.loss + fault.loss,
             all.fails || fault.fails};
    }
    return all;
  }

  std::int64_t add_packets(Run& made, std::int64_t sent, double loss) {
    const std::int64_t dropped = loss > 0 ? std::binomial_distribution{sent, loss}(random_) : 0;
    const std::int64_t lost = model_.udp ? dropped : 0;
    made.metrics.set("seconds", 1.0 + 1e-4 * normal_(random_));
    made.metrics.set("sent_packets", sent);
    made.metrics.set("received_packets", sent - lost);
    made.metrics.set("lost_packets", lost);
    if (!model_.udp) made.metrics.set("retransmitted_segments", dropped);
    return sent - lost;
  }

  void add_traffic(Run& made, double speed, double loss) {
    constexpr std::int64_t size = 1448;
    const std::int64_t sent = std::llround(speed * 10e9 / 8 / size);
    const std::int64_t received = add_packets(made, sent, loss);
    const double rate = static_cast<double>(received) / made.metrics.number("seconds").value_or(1);
    made.metrics.set("sender_longest_stall_ns", std::exp(10 + normal_(random_)));
    made.metrics.set("sent_bytes", sent * size);
    made.metrics.set("received_bytes", received * size);
    made.metrics.set("received_bits_per_second", rate * size * 8);
    made.metrics.set("received_packets_per_second", rate);
    if (!model_.paced) return;
    made.parameters["rate_bits_per_second"] = 10e9;
    if (speed < 0.99)
      invalidate(made, fmt::format("It reached {:.1f}% of the asked rate.", 100 * speed));
  }

  void add_round_trips(Run& made, double median, double loss, std::size_t sender) {
    const auto count = static_cast<std::uint64_t>(add_packets(made, 10'000, loss));
    // Each host's clock has a rate of its own.
    Distribution& times = made.distributions["rtt_ns"];
    times.scale = 1 / (2.5 + 1e-3 * static_cast<double>(sender % 7));
    const auto record = [&](std::string_view key, double time, std::uint64_t how_many) {
      times.histogram.record(std::llround(time / times.scale), how_many);
      made.metrics.set(key, std::round(time));
    };
    record("rtt_min_ns", 0.8 * median, 1);
    record("rtt_p50_ns", median, count - 202);
    record("rtt_p99_ns", 2 * median, 200);
    record("rtt_max_ns", 20 * median, 1);
  }

  Model model_;
  std::size_t rounds_ = 0;
  std::mt19937 random_;
  std::normal_distribution<> normal_;
};

}  // namespace weir::fleet::simulation

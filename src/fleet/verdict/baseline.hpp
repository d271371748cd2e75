/// What a fleet's pairs usually measure, and how far one run is from that.
#pragma once

#include <array>
#include <optional>

#include "fleet/verdict/levels.hpp"

namespace weir::fleet::verdict {

struct RunScore {
  /// How much worse than usual, in margins: over 1 is more than chance gives any link, or any host.
  float as_link = 0;
  float as_host = 0;
  std::uint8_t symptoms = 0;
  /// Its place in the table.
  Index row = 0;

  [[nodiscard]] bool has(Symptom symptom) const { return (symptoms >> symptom & 1) != 0; }
  /// A longer or narrower path would explain it, with the loss that comes of filling one.
  [[nodiscard]] bool is_of_speed() const {
    return !has(failed) && !has(corruption) && (has(slow) || symptoms == 1 << tail);
  }
};

struct Conditions {
  /// The rate that each pair was asked for, in bits a second.
  std::optional<double> rate;
  /// The pattern's pairs competed for one host, and their checks do not.
  bool is_incast = false;
  double mtu = 1500;
  /// The ends slept between messages, so round trips include waking up.
  bool wakes = false;
  /// Round trips were taken beside a load, which goes one way.
  bool is_loaded = false;
};

class Baseline {
 public:
  /// The table and the grid must outlive it.
  Baseline(const PairTable& table, const PairGrid& grid, Conditions conditions);

  /// Checks run with less going on than the pattern did. `controls` are healthy pairs that were
  /// measured beside them, and show what that changes.
  void calibrate_checks(const std::vector<const PairRow*>& controls);

  [[nodiscard]] RunScore score_of(Index place) const;
  /// The figure that a symptom is of, for the run's peers.
  [[nodiscard]] double usual(const PairRow& row, Symptom symptom) const;
  /// A run says as much of the way back as of the way there.
  [[nodiscard]] bool is_two_way() const { return is_latency_ && !conditions_.is_loaded; }
  /// By speed; null if no pair was measured.
  [[nodiscard]] const Tiers* tiers() const {
    return signals_[slow] ? &signals_[slow]->tiers : nullptr;
  }

 private:
  /// A tier's level, and its margins.
  struct Limits {
    double centre = 0;
    double link = 0;
    double host = 0;
  };

  struct SymptomLimits {
    Tiers tiers;
    std::vector<Limits> in_pattern;
    std::vector<Limits> in_checks;
  };

  /// The share of the run that one lost packet or retransmitted segment is.
  [[nodiscard]] double percent_of_one(const PairRow& row, Symptom symptom) const;
  [[nodiscard]] double waking_time() const;
  [[nodiscard]] double cost_of(const PairRow& row, Symptom symptom) const;
  [[nodiscard]] std::optional<Tiers> tiers_of(Symptom symptom) const;
  [[nodiscard]] const Limits& limits_of(const PairRow& row, const SymptomLimits& signal,
                                        bool in_checks) const;

  const PairTable* table_;
  const PairGrid* grid_;
  Conditions conditions_;
  bool is_latency_;
  std::array<std::optional<SymptomLimits>, symptom_count> signals_;
};

}  // namespace weir::fleet::verdict

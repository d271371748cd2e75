/// The runs of a fleet's pairs as a table of their main figures.
///
/// A result holds a fleet as its summary, a run of kind "fleet", and after it a run for each pair.
/// A million runs would take gigabytes, so those of a large fleet are *abridged* to the figures of
/// this table, and in memory they are *folded* into the summary's samples, which loses nothing.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "fleet/kind/keys.hpp"

namespace weir::fleet {

/// No real figure is this large, and all below it fit an integer.
inline constexpr double absurd_figure = 1e18;

enum class PairFigure : std::uint8_t {
  seconds,
  sent_packets,
  received_packets,
  lost_packets,
  sent_bytes,
  received_bytes,
  bit_rate,
  packet_rate,
  retransmitted,
  corrupt_bytes,
  sender_stall,
  rtt_min,
  rtt_p50,
  rtt_p99,
  rtt_max,
};

inline constexpr std::size_t pair_figure_count = static_cast<std::size_t>(PairFigure::rtt_max) + 1;
/// Their metrics, in the same order.
const std::array<std::string_view, pair_figure_count>& pair_figure_keys();

/// Places in the list of hosts. The data flows from the sender; for latency, the requests do.
struct HostPair {
  std::size_t sender = 0;
  std::size_t receiver = 0;

  friend auto operator<=>(const HostPair&, const HostPair&) = default;
};

/// Where a pair's run belongs. It is stored as the run's `pair`.
struct PairPlace {
  std::uint32_t sender = 0;
  std::uint32_t receiver = 0;
  std::uint32_t round = 0;
  /// 0 in the pattern, and from 1 when suspects are measured again.
  std::uint32_t pass = 0;

  [[nodiscard]] Fields stored() const;
};

/// Each key of a run's `pair`, and the member that holds it.
const std::array<std::pair<std::string_view, std::uint32_t PairPlace::*>, 4>& pair_place_keys();

struct PairRow : PairPlace {
  Status status = Status::valid;
  /// Its place among the table's notes.
  std::uint32_t note = 0;
  /// NaN where absent.
  std::array<double, pair_figure_count> figures{};

  double operator[](PairFigure figure) const { return figures[static_cast<std::size_t>(figure)]; }
  /// The rate of a throughput run, or the median round trip of a latency run.
  [[nodiscard]] double main_figure() const {
    return (*this)[std::isnan((*this)[PairFigure::rtt_p50]) ? PairFigure::bit_rate
                                                            : PairFigure::rtt_p50];
  }
  /// It failed, or nothing arrived.
  [[nodiscard]] bool is_dead() const { return status == Status::failed || !(main_figure() > 0); }
  /// NaN if it was not counted.
  [[nodiscard]] double lost_percent() const;
  /// The rate, time, percentage or count that a symptom is of. NaN if the run has none.
  [[nodiscard]] double figure_of(verdict::Symptom symptom) const;
};

class PairTable {
 public:
  /// Has the hosts of a fleet's summary, and the pairs that are folded into it.
  explicit PairTable(const Run& summary);

  void reserve(std::size_t rows) { rows_.reserve(rows); }
  /// Throws InputError if the place names a host that the summary lacks, or one twice.
  void add(PairPlace place, Status status, std::string_view note, const Fields& metrics);
  /// `pair` is the run's detail of that name.
  void add(const Fields& pair, Status status, std::string_view note, const Fields& metrics);
  void fold_into(Run& summary) const;

  [[nodiscard]] const std::vector<PairRow>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<std::string>& hosts() const { return hosts_; }
  /// "throughput" or "latency".
  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] bool is_latency() const { return is_latency_; }
  /// Of PairRow::figure_of().
  [[nodiscard]] Unit unit_of(verdict::Symptom symptom) const;
  [[nodiscard]] std::string title_of(verdict::Symptom symptom) const;
  /// Why the run is not valid; empty if it is.
  [[nodiscard]] const std::string& note_of(const PairRow& row) const { return notes_[row.note]; }
  /// "node1->node2".
  [[nodiscard]] std::string name_of(const PairPlace& place) const;

 private:
  void check_hosts(const PairPlace& place) const;
  void unfold(const Run& summary);

  std::string kind_;
  bool is_latency_ = kind_ == link::latency_kind().name;
  std::vector<std::string> hosts_;
  std::vector<PairRow> rows_;
  std::vector<std::string> notes_{""};
};

[[nodiscard]] bool is_pair(const Run& run);
[[nodiscard]] bool is_abridged_fleet(const Run& run);
/// The summary that a job leaves if it dies.
[[nodiscard]] bool is_unfinished_fleet(const Run& run);
/// The pairs of the fleet whose summary is the first of `runs`, whether folded or not.
[[nodiscard]] PairTable pairs_of(std::span<const Run> runs);
/// A summary without the pairs that are folded into it.
[[nodiscard]] Run without_pairs(const Run& summary);

/// Appends a figure as JSON and CSV have it: exact, and whole if it is a count.
void append_figure(std::string& out, double figure);

}  // namespace weir::fleet

#include "fleet/kind/pairs.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace weir::fleet {
namespace {

std::uint32_t index_from(double number, std::size_t count, std::string_view what) {
  if (!(number >= 0 && number < static_cast<double>(count))) {
    throw InputError("a pair's \"" + std::string{what} + "\" is out of range");
  }
  return static_cast<std::uint32_t>(number);
}

constexpr std::size_t any_count = std::numeric_limits<std::uint32_t>::max();
constexpr auto status_count = static_cast<std::size_t>(Status::failed) + 1;

}  // namespace

const std::array<std::string_view, pair_figure_count>& pair_figure_keys() {
  static const link::ThroughputKind& rates = link::throughput_kind();
  static const link::RoundTripMetrics& rtt = link::latency_kind().rtt;
  static const std::array<std::string_view, pair_figure_count> keys{rates.seconds,
                                                                    rates.sent.packets,
                                                                    rates.received.packets,
                                                                    rates.lost_packets,
                                                                    rates.sent.bytes,
                                                                    rates.received.bytes,
                                                                    rates.received.bit_rate,
                                                                    rates.received.packet_rate,
                                                                    rates.retransmits,
                                                                    rates.corrupt_bytes,
                                                                    rates.sender.longest_stall,
                                                                    rtt.min,
                                                                    rtt.p50,
                                                                    rtt.p99,
                                                                    rtt.max};
  return keys;
}

const std::array<std::pair<std::string_view, std::uint32_t PairPlace::*>, 4>& pair_place_keys() {
  static const PairPlaceKeys& place = fleet_kind().place;
  static const std::array<std::pair<std::string_view, std::uint32_t PairPlace::*>, 4> keys{
      {{place.sender, &PairPlace::sender},
       {place.receiver, &PairPlace::receiver},
       {place.round, &PairPlace::round},
       {place.pass, &PairPlace::pass}}};
  return keys;
}

Fields PairPlace::stored() const {
  Fields fields;
  for (const auto& [key, member] : pair_place_keys()) fields[key] = this->*member;
  return fields;
}

double PairRow::lost_percent() const {
  return 100 * (*this)[PairFigure::lost_packets] / (*this)[PairFigure::sent_packets];
}

double PairRow::figure_of(verdict::Symptom symptom) const {
  return symptom == verdict::slow              ? main_figure()
         : symptom == verdict::loss            ? lost_percent()
         : symptom == verdict::retransmissions ? (*this)[PairFigure::retransmitted]
         : symptom == verdict::tail            ? (*this)[PairFigure::rtt_p99]
                                               : double{NAN};
}

PairTable::PairTable(const Run& summary) : kind_(fleet_kind().measure.of(summary)) {
  for (const Node& host : fleet_kind().hosts.of(summary))
    hosts_.emplace_back(fleet_kind().host.name.in(host));
  unfold(summary);
}

void PairTable::add(PairPlace place, Status status, std::string_view note, const Fields& metrics) {
  check_hosts(place);
  PairRow row{place, status};
  row.figures.fill(NAN);
  const auto& keys = pair_figure_keys();
  for (const auto& [key, value] : metrics) {
    const auto at = static_cast<std::size_t>(std::ranges::find(keys, key) - keys.begin());
    if (at < keys.size()) row.figures[at] = value.number();
  }
  if (status != Status::valid) {
    if (note != notes_.back()) notes_.emplace_back(note);
    row.note = static_cast<std::uint32_t>(notes_.size() - 1);
  }
  rows_.push_back(row);
}

void PairTable::add(const Fields& pair, Status status, std::string_view note,
                    const Fields& metrics) {
  PairPlace place;
  for (const auto& [key, member] : pair_place_keys()) {
    place.*member = index_from(pair.at(key).number(), any_count, key);
  }
  add(place, status, note, metrics);
}

void PairTable::check_hosts(const PairPlace& place) const {
  index_from(place.sender, hosts_.size(), fleet_kind().place.sender);
  index_from(place.receiver, hosts_.size(), fleet_kind().place.receiver);
  if (place.sender == place.receiver) throw InputError("a pair's sender is also its receiver");
}

void PairTable::fold_into(Run& summary) const {
  const FleetKind& keys = fleet_kind();
  std::array<bool, pair_figure_count> used{};
  for (const PairRow& row : rows_) {
    for (std::size_t at = 0; at < used.size(); ++at) used[at] |= !std::isnan(row.figures[at]);
  }
  const auto add_column = [&](std::string_view key, auto figure_of) {
    std::vector<double>& column = summary.samples[key];
    column.resize(rows_.size());
    std::ranges::transform(rows_, column.begin(), figure_of);
  };
  for (const auto& [key, member] : pair_place_keys()) {
    add_column(key, [member = member](const PairRow& row) { return row.*member; });
  }
  add_column(keys.note_samples, &PairRow::note);
  add_column(keys.status_samples, [](const PairRow& row) { return static_cast<int>(row.status); });
  for (std::size_t at = 0; at < used.size(); ++at) {
    if (!used[at]) continue;
    add_column(pair_figure_keys()[at], [at](const PairRow& row) { return row.figures[at]; });
  }
  keys.pair_notes.set(summary, {notes_.begin() + 1, notes_.end()});
}

void PairTable::unfold(const Run& summary) {
  const FleetKind& keys = fleet_kind();
  const std::vector<double>* statuses = summary.samples.find(keys.status_samples);
  if (statuses == nullptr) return;
  for (const auto& [key, column] : summary.samples) {
    if (column.size() != statuses->size()) throw InputError("a fleet's samples differ in length");
  }
  std::ranges::move(keys.pair_notes.of(summary), std::back_inserter(notes_));
  const auto read_indices = [&](std::string_view key, std::size_t count, auto store) {
    const std::vector<double>& column = summary.samples.at(key);
    for (std::size_t at = 0; at < rows_.size(); ++at)
      store(rows_[at], index_from(column[at], count, key));
  };
  rows_.resize(statuses->size());
  for (const auto& [key, member] : pair_place_keys()) {
    read_indices(key, any_count,
                 [member = member](PairRow& row, auto index) { row.*member = index; });
  }
  read_indices(keys.note_samples, notes_.size(),
               [](PairRow& row, auto index) { row.note = index; });
  read_indices(keys.status_samples, status_count,
               [](PairRow& row, auto index) { row.status = static_cast<Status>(index); });
  std::array<const std::vector<double>*, pair_figure_count> figures{};
  std::ranges::transform(pair_figure_keys(), figures.begin(),
                         [&](std::string_view key) { return summary.samples.find(key); });
  for (std::size_t place = 0; place < rows_.size(); ++place) {
    check_hosts(rows_[place]);
    for (std::size_t at = 0; at < figures.size(); ++at) {
      rows_[place].figures[at] = figures[at] != nullptr ? (*figures[at])[place] : double{NAN};
    }
  }
}

Unit PairTable::unit_of(verdict::Symptom symptom) const {
  if (symptom == verdict::loss) return Unit::percent;
  if (symptom == verdict::retransmissions) return Unit::count;
  return is_latency_ ? Unit::nanoseconds : Unit::bit_rate;
}

std::string PairTable::title_of(verdict::Symptom symptom) const {
  if (symptom == verdict::slow) return is_latency_ ? "Round trip p50" : "Received";
  if (symptom == verdict::tail) return "Round trip p99";
  return symptom == verdict::loss ? "Lost" : "Retransmitted";
}

std::string PairTable::name_of(const PairPlace& place) const {
  return hosts_[place.sender] + "->" + hosts_[place.receiver];
}

bool is_pair(const Run& run) { return fleet_kind().pair.of(run).is_object(); }

bool is_abridged_fleet(const Run& run) {
  return fleet_kind().has(run) && fleet_kind().abridged.of(run);
}

bool is_unfinished_fleet(const Run& run) {
  return fleet_kind().has(run) && fleet_kind().unfinished.of(run);
}

PairTable pairs_of(std::span<const Run> runs) {
  PairTable table{runs.front()};
  for (const Run& run : runs.subspan(1)) {
    if (!is_pair(run)) break;
    table.add(fleet_kind().pair.of(run).fields(), run.status,
              run.notes.empty() ? std::string_view{} : run.notes.front(), run.metrics.values());
  }
  return table;
}

Run without_pairs(const Run& summary) {
  Run run{summary.kind,    summary.name, summary.status,        summary.notes,  summary.parameters,
          summary.metrics, {},           summary.distributions, summary.repeat, summary.process_id};
  for (const auto& [key, value] : summary.details) {
    if (key != fleet_kind().pair_notes.name) run.details[key] = value;
  }
  return run;
}

void append_figure(std::string& out, double figure) {
  std::array<char, 32> text{};
  const bool is_whole = std::abs(figure) < absurd_figure && figure == std::trunc(figure);
  char* const end = text.data() + text.size();
  out.append(text.data(),
             is_whole ? std::to_chars(text.data(), end, static_cast<std::int64_t>(figure)).ptr
                      : std::to_chars(text.data(), end, figure).ptr);
}

}  // namespace weir::fleet

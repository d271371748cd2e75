#include "fleet/kind/pairs.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>

#include "report/lookup.hpp"

namespace weir::report {
namespace {

/// The folded table's columns that are not figures.
constexpr std::array<std::pair<std::string_view, std::uint32_t PairRow::*>, 5> index_columns{
    {{"sender", &PairRow::sender},
     {"receiver", &PairRow::receiver},
     {"round", &PairRow::round},
     {"pass", &PairRow::pass},
     {"note", &PairRow::note}}};
constexpr std::string_view status_column = "status";

std::uint32_t index_from(double number, std::size_t count, std::string_view what) {
  if (!(number >= 0 && number < static_cast<double>(count))) {
    throw InputError("a pair's \"" + std::string{what} + "\" is out of range");
  }
  return static_cast<std::uint32_t>(number);
}

constexpr std::size_t any_count = std::numeric_limits<std::uint32_t>::max();

}  // namespace

Fields PairPlace::stored() const {
  return {{"sender", sender}, {"receiver", receiver}, {"round", round}, {"pass", pass}};
}

double PairRow::lost_percent() const {
  return 100 * (*this)[PairFigure::lost_packets] / (*this)[PairFigure::sent_packets];
}

PairTable::PairTable(const Run& summary) : kind_(text_at(summary.parameters, "measure")) {
  std::map<std::string_view, std::uint32_t> firsts;
  for (const Value& host : list_at(summary.details, "hosts")) {
    const auto* facts = std::get_if<Fields>(&host.data());
    const std::string_view name = facts != nullptr ? text_at(*facts, "name") : "";
    const auto rank = static_cast<std::uint32_t>(hosts_.size());
    first_ranks_.push_back(firsts.try_emplace(name, rank).first->second);
    hosts_.emplace_back(name);
  }
  unfold(summary);
}

void PairTable::add(PairPlace place, Status status, std::string_view note, const Fields& metrics) {
  index_from(place.sender, hosts_.size(), "sender");
  index_from(place.receiver, hosts_.size(), "receiver");
  PairRow row{place, status};
  row.figures.fill(NAN);
  for (const auto& [key, value] : metrics) {
    const auto* known = std::ranges::find(pair_figure_keys, std::string_view{key});
    if (known == pair_figure_keys.end()) continue;
    row.figures[static_cast<std::size_t>(known - pair_figure_keys.begin())] = value.number();
  }
  if (status != Status::valid) {
    if (note != notes_.back()) notes_.emplace_back(note);
    row.note = static_cast<std::uint32_t>(notes_.size() - 1);
  }
  rows_.push_back(row);
}

void PairTable::add(const Fields& pair, Status status, std::string_view note,
                    const Fields& metrics) {
  const auto index = [&](std::string_view key) {
    return index_from(pair.at(key).number(), any_count, key);
  };
  add(PairPlace{index("sender"), index("receiver"), index("round"), index("pass")}, status, note,
      metrics);
}

void PairTable::fold_into(Run& summary) const {
  std::array<bool, pair_figure_keys.size()> used{};
  for (const PairRow& row : rows_) {
    for (std::size_t at = 0; at < used.size(); ++at) used[at] |= !std::isnan(row.figures[at]);
  }
  const auto add_column = [&](std::string_view key, auto figure_of) {
    std::vector<double>& column = summary.samples[key];
    column.resize(rows_.size());
    std::ranges::transform(rows_, column.begin(), figure_of);
  };
  for (const auto& [key, member] : index_columns) {
    add_column(key, [member = member](const PairRow& row) { return row.*member; });
  }
  add_column(status_column, [](const PairRow& row) { return static_cast<int>(row.status); });
  for (std::size_t at = 0; at < used.size(); ++at) {
    if (!used[at]) continue;
    add_column(pair_figure_keys[at], [at](const PairRow& row) { return row.figures[at]; });
  }
  summary.details[folded_notes_key] = List(notes_.begin() + 1, notes_.end());
}

void PairTable::unfold(const Run& summary) {
  const std::vector<double>* statuses = summary.samples.find(status_column);
  if (statuses == nullptr) return;
  for (const auto& [key, column] : summary.samples) {
    if (column.size() != statuses->size()) throw InputError("a fleet's samples differ in length");
  }
  for (const Value& note : list_at(summary.details, folded_notes_key))
    notes_.push_back(note.text());
  std::array<const std::vector<double>*, index_columns.size()> indices{};
  std::ranges::transform(index_columns, indices.begin(),
                         [&](const auto& column) { return &summary.samples.at(column.first); });
  const std::array limits{hosts_.size(), hosts_.size(), any_count, any_count, notes_.size()};
  std::array<const std::vector<double>*, pair_figure_keys.size()> figures{};
  std::ranges::transform(pair_figure_keys, figures.begin(),
                         [&](std::string_view key) { return summary.samples.find(key); });
  rows_.reserve(statuses->size());
  for (std::size_t place = 0; place < statuses->size(); ++place) {
    PairRow& row = rows_.emplace_back();
    row.status = static_cast<Status>(index_from((*statuses)[place], 3, status_column));
    for (std::size_t at = 0; at < indices.size(); ++at) {
      const auto& [key, member] = index_columns[at];
      row.*member = index_from((*indices[at])[place], limits[at], key);
    }
    for (std::size_t at = 0; at < figures.size(); ++at) {
      row.figures[at] = figures[at] != nullptr ? (*figures[at])[place] : double{NAN};
    }
  }
}

std::string PairTable::name_of(const PairPlace& place) const {
  return hosts_[place.sender] + "->" + hosts_[place.receiver];
}

bool is_pair(const Run& run) { return find_as<Fields>(run.details, "pair") != nullptr; }

bool is_abridged_fleet(const Run& run) {
  return run.kind == fleet_kind && is_true(run.details, "abridged");
}

bool is_unfinished_fleet(const Run& run) {
  return run.kind == fleet_kind && is_true(run.details, "unfinished");
}

PairTable pairs_of(std::span<const Run> runs) {
  PairTable table{runs.front()};
  for (const Run& run : runs.subspan(1)) {
    if (!is_pair(run)) break;
    table.add(fields_at(run.details, "pair"), run.status,
              run.notes.empty() ? std::string_view{} : run.notes.front(), run.metrics.values());
  }
  return table;
}

Run without_pairs(const Run& summary) {
  Run run{summary.kind,    summary.name, summary.status,        summary.notes,  summary.parameters,
          summary.metrics, {},           summary.distributions, summary.repeat, summary.process_id};
  for (const auto& [key, value] : summary.details) {
    if (key != folded_notes_key) run.details[key] = value;
  }
  return run;
}

PairColumn pair_column(std::string_view key) {
  if (const auto* figure = std::ranges::find(pair_figure_keys, key);
      figure != pair_figure_keys.end()) {
    const auto at = static_cast<std::size_t>(figure - pair_figure_keys.begin());
    return [at](const PairRow& row) { return row.figures[at]; };
  }
  for (const auto& column : index_columns) {
    if (column.first != key || key == "note") continue;
    return [member = column.second](const PairRow& row) { return row.*member; };
  }
  return [](const PairRow&) { return NAN; };
}

void append_figure(std::string& out, double figure) {
  std::array<char, 32> text{};
  const bool is_whole = std::abs(figure) < 1e18 && figure == std::trunc(figure);
  char* const end = text.data() + text.size();
  out.append(text.data(),
             is_whole ? std::to_chars(text.data(), end, static_cast<std::int64_t>(figure)).ptr
                      : std::to_chars(text.data(), end, figure).ptr);
}

}  // namespace weir::report

#include "fleet/verdict/verdict.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fleet/kind/placement.hpp"
#include "report/model/quantity.hpp"

namespace weir::fleet::verdict {
namespace {

using report::counted;

constexpr std::size_t max_findings = 10'000;
/// In the verdict's own sentence.
constexpr std::size_t most_named = 3;
constexpr std::size_t max_boundary_notes = 3;

constexpr std::array<std::string_view, symptom_count> complaints{
    "fails",         "arrives changed",     "is slow",
    "loses packets", "has retransmissions", "has a slow p99"};

/// A suspect, joined with its mirror image if that is one too.
struct JoinedSuspect {
  Suspect suspect;
  bool both_ways = false;
  /// Its median cell.
  Index typical = 0;
};

FindingScope scope_of(const Suspect& suspect) {
  if (suspect.kind == SuspectKind::host) return FindingScope::host;
  return suspect.kind == SuspectKind::link ? FindingScope::link : FindingScope::path;
}

std::vector<JoinedSuspect> join_mirrors(const CellScores& scores, std::vector<Suspect> suspects) {
  std::vector<JoinedSuspect> findings;
  std::map<std::tuple<SuspectKind, bool, int, std::vector<Index>, std::vector<Index>>, std::size_t>
      places;
  for (Suspect& one : suspects) {
    const Index typical = scores.median_cell(one.cells);
    const int symptoms = one.kind == SuspectKind::boundary ? 0 : scores.score(typical).symptoms;
    // Its first symptom.
    const int key = symptoms & -symptoms;
    const auto mirror = places.find({one.kind, one.is_confirmed, key, one.receivers, one.senders});
    if (mirror == places.end()) {
      places.try_emplace({one.kind, one.is_confirmed, key, one.senders, one.receivers},
                         findings.size());
      const bool both_ways = one.senders == one.receivers;
      findings.push_back({std::move(one), both_ways, typical});
      continue;
    }
    findings[mirror->second].both_ways = true;
    Suspect& joined = findings[mirror->second].suspect;
    if (joined.kind == SuspectKind::host) {
      joined.senders = joined.receivers = one.senders.empty() ? one.receivers : one.senders;
    } else if (joined.receivers < joined.senders) {
      std::swap(joined.senders, joined.receivers);
    }
    joined.cells.insert(joined.cells.end(), one.cells.begin(), one.cells.end());
    joined.of_cells += one.of_cells;
    joined.checks.bad += one.checks.bad;
    joined.checks.good += one.checks.good;
  }
  return findings;
}

class FindingWriter {
 public:
  explicit FindingWriter(const CellScores& scores) : scores_(scores), table_(scores.table()) {}

  [[nodiscard]] std::vector<std::string> names_of(const std::vector<Index>& hosts) const {
    std::vector<std::string> names(hosts.size());
    std::ranges::transform(hosts, names.begin(), [&](Index host) { return table_.hosts()[host]; });
    return names;
  }

  /// "from a", "between a and b".
  [[nodiscard]] std::string where(const JoinedSuspect& finding) const {
    const Suspect& one = finding.suspect;
    const std::string senders = list_of(names_of(one.senders));
    const std::string receivers = list_of(names_of(one.receivers));
    if (one.kind == SuspectKind::host) {
      return finding.both_ways ? "to and from " + senders
             : senders.empty() ? "to " + receivers
                               : "from " + senders;
    }
    if (one.senders == one.receivers) return "between groups of " + senders;
    if (one.senders.size() + one.receivers.size() > 2) {
      return fmt::format("from {} to {}{}", senders, receivers,
                         finding.both_ways ? " and back" : "");
    }
    return finding.both_ways || scores_.baseline().is_two_way()
               ? fmt::format("between {} and {}", senders, receivers)
               : fmt::format("from {} to {}", senders, receivers);
  }

  /// "Traffic from a is slow (1 Gbit/s, against 9 Gbit/s for its peers)".
  [[nodiscard]] std::string complaint(const JoinedSuspect& finding) const {
    const PairRow& row = row_of(finding);
    std::vector<std::string> parts;
    for (const Symptom symptom : symptoms_of(finding)) {
      std::string& part = parts.emplace_back(complaints[symptom]);
      const Unit unit = table_.unit_of(symptom);
      if (const double figure = row.figure_of(symptom); !std::isnan(figure)) {
        part += fmt::format(" ({}{}, against {} for its peers)", report::format(figure, unit),
                            symptom == retransmissions ? " segments" : "",
                            report::format(scores_.baseline().usual(row, symptom), unit));
      }
    }
    return fmt::format("Traffic {} {}", where(finding), join_known(parts, " and "));
  }

  [[nodiscard]] Fields stored(const JoinedSuspect& finding) const {
    const Suspect& one = finding.suspect;
    const FleetFindingKeys& keys = fleet_kind().finding;
    Fields fields;
    keys.scope.set(fields, scope_of(one));
    keys.confirmed.set(fields, one.is_confirmed);
    keys.symptom.set(fields, symptoms_of(finding).front());
    keys.senders.set(fields, names_of(one.senders));
    keys.receivers.set(fields, names_of(one.receivers));
    keys.both_ways.set(fields, finding.both_ways);
    keys.text.set(fields, text_of(finding));
    return fields;
  }

 private:
  [[nodiscard]] const PairRow& row_of(const JoinedSuspect& finding) const {
    return table_.rows()[scores_.score(finding.typical).row];
  }

  /// Never none.
  [[nodiscard]] std::vector<Symptom> symptoms_of(const JoinedSuspect& finding) const {
    std::vector<Symptom> symptoms;
    for (const Symptom symptom : {failed, corruption, slow, loss, retransmissions, tail}) {
      if (scores_.score(finding.typical).has(symptom)) symptoms.push_back(symptom);
    }
    return symptoms.empty() ? std::vector{slow} : symptoms;
  }

  [[nodiscard]] std::string text_of(const JoinedSuspect& finding) const {
    const Suspect& one = finding.suspect;
    std::string text = complaint(finding);
    if (one.kind == SuspectKind::host) {
      text += fmt::format(", in {} of its {}.", format_count(one.cells.size()),
                          counted(one.of_cells, "pair"));
    } else if (one.kind == SuspectKind::link) {
      text += ". Both hosts do well with others.";
    } else if (one.kind == SuspectKind::path) {
      text += ". No other pair tells whether the link or one of its ends is the cause.";
    } else {
      text += ". Each group does well within itself, so look at what joins them.";
    }
    const std::size_t checks = one.checks.bad + one.checks.good;
    text += checks == 0
                ? " It was not measured again."
                : fmt::format(" It was so in {} of {}{}.", one.checks.bad, counted(checks, "check"),
                              one.is_confirmed ? "" : ", which is not enough to be sure");
    const std::string& why = table_.note_of(row_of(finding));
    return scores_.score(finding.typical).has(failed) && !why.empty() ? text + " Reason: " + why
                                                                      : text;
  }

  const CellScores& scores_;
  const PairTable& table_;
};

void note_topology(Run& summary, const CellScores& scores,
                   const std::vector<JoinedSuspect>& boundaries) {
  const FindingWriter writer{scores};
  if (const Tiers* tiers = scores.baseline().tiers();
      tiers != nullptr && tiers->levels().size() > 1) {
    const std::vector<CostLevel>& levels = tiers->levels();
    summary.notes.push_back(fmt::format(
        "Pairs within {} of hosts are faster than the others, as within a rack: {:.2g} times among "
        "{}. Each pair is compared with its own kind.",
        counted(levels.size() - 1, "group"), std::exp(levels[0].centre - levels[1].centre),
        list_of(writer.names_of(tiers->members_of(1)))));
  }
  for (const JoinedSuspect& one :
       std::span{boundaries}.first(std::min(boundaries.size(), max_boundary_notes))) {
    summary.notes.push_back(
        writer.complaint(one) +
        ". That is how a way between racks looks, so nothing is blamed; if there "
        "is none there, look at what joins them.");
  }
  if (boundaries.size() > max_boundary_notes) {
    summary.notes.push_back(
        fmt::format("There are {} more such ways.", boundaries.size() - max_boundary_notes));
  }
}

/// "1 bad host, 2 bad links".
std::string tally_of(const std::vector<JoinedSuspect>& findings, const RankPlacement& placement) {
  // By the scope, and last those that are not confirmed.
  const std::array nouns{placement.is_one_host() ? "bad rank" : "bad host", "bad link", "bad path",
                         "suspect"};
  std::array<std::size_t, 4> counts{};
  for (const auto& [suspect, both_ways, typical] : findings) {
    ++(suspect.is_confirmed ? counts.at(static_cast<std::size_t>(scope_of(suspect)))
                            : counts.back());
  }
  std::vector<std::string> parts;
  for (std::size_t at = 0; at < counts.size(); ++at) {
    if (counts.at(at) > 0) parts.push_back(counted(counts.at(at), nouns.at(at)));
  }
  return join_known(parts);
}

struct FleetVerdict {
  FleetOutcome outcome = FleetOutcome::unjudged;
  std::string headline = "Not judged";
  std::string text;
};

FleetVerdict without_findings(const CellScores& scores, const RankPlacement& placement) {
  constexpr Index fewest_pairs_to_compare = 3;
  // Its caution says why.
  if (placement.is_one_host()) return {};
  if (scores.baseline().tiers() == nullptr) return {.text = "No pair of hosts was measured."};
  if (scores.grid().pattern_size() < fewest_pairs_to_compare) {
    return {.text = "There are too few pairs to compare: a verdict needs three hosts."};
  }
  return {FleetOutcome::healthy, "Healthy", "No host or link is worse than its peers."};
}

}  // namespace

std::string list_of(const std::vector<std::string>& names) {
  constexpr std::size_t most = 8;
  if (names.size() < 2) return names.empty() ? "" : names.front();
  const bool is_long = names.size() > most;
  const std::span first = std::span{names}.first(is_long ? most / 2 : names.size() - 1);
  return fmt::format("{} and {}", fmt::join(first, ", "),
                     is_long ? format_count(names.size() - first.size()) + " more" : names.back());
}

void write_verdict(Run& summary, const CellScores& scores, std::vector<Suspect> suspects) {
  std::vector<JoinedSuspect> findings;
  std::vector<JoinedSuspect> boundaries;
  for (JoinedSuspect& one : join_mirrors(scores, std::move(suspects))) {
    (one.suspect.kind == SuspectKind::boundary ? boundaries : findings).push_back(std::move(one));
  }
  note_topology(summary, scores, boundaries);
  std::ranges::stable_sort(findings, {}, [&](const JoinedSuspect& one) {
    return std::tuple{!one.suspect.is_confirmed, one.suspect.kind != SuspectKind::host,
                      -scores.score(one.typical).as_host};
  });
  const RankPlacement placement = RankPlacement::of(summary);
  FleetVerdict verdict = without_findings(scores, placement);
  const FindingWriter writer{scores};
  if (!findings.empty()) {
    const bool is_faulty = findings.front().suspect.is_confirmed;
    const std::string tally = tally_of(findings, placement);
    std::string text = is_faulty ? tally : "Nothing is blamed, with " + tally + " left";
    if (findings.size() <= most_named) {
      std::vector<std::string> places(findings.size());
      std::ranges::transform(findings, places.begin(),
                             [&](const JoinedSuspect& one) { return writer.where(one); });
      text += ": traffic " + join_known(places, "; ");
    }
    text += '.';
    if (findings.size() > max_findings) {
      text += fmt::format(" The worst {} are listed.", format_count(max_findings));
      findings.resize(max_findings);
    }
    verdict = {is_faulty ? FleetOutcome::faulty : FleetOutcome::undecided, tally, text};
  }
  List listed;
  for (const JoinedSuspect& one : findings) listed.emplace_back(writer.stored(one));
  const FleetKind& keys = fleet_kind();
  Fields stored;
  keys.outcome.set(stored, verdict.outcome);
  keys.headline.set(stored, verdict.headline);
  keys.verdict_text.set(stored, join_known({verdict.text, placement.caution()}, " "));
  keys.findings.set(stored, std::move(listed));
  keys.verdict.set(summary, std::move(stored));
}

}  // namespace weir::fleet::verdict

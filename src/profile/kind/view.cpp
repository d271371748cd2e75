// Profiles: for each, its verdict, its pictures, and the tables behind them.

#include <algorithm>

#include "profile/kind/views.hpp"
#include "report/model/headlines.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::profile {
namespace {

using namespace report;

/// The rest are only in the table of all.
constexpr std::size_t most_profiles_shown = 8;

std::string title_of(std::string_view name) { return shortened(one_line(name), 80); }

/// "parse (cpu)".
Cell limit_cell(const Measurement& one) {
  const ProfileVerdictKeys& keys = profile_kind().verdict_keys;
  const Node verdict = profile_kind().verdict.of(*one.run);
  const std::optional<ProgramLimit> limit = keys.limit.in(verdict);
  return {limit == ProgramLimit::cores  ? "the cores"
          : limit == ProgramLimit::lock ? "a lock, held during " + title_of(keys.label.in(verdict))
                                        : title_of(keys.label.in(verdict))};
}

Headline headline_of(const Measurements& inputs) {
  const ProfileKind& keys = profile_kind();
  Headline headline{"Profile"};
  for (const Measurement* one : inputs) {
    Headline::Figure& card = headline.figures.emplace_back(figure_of(*one, keys.length));
    card.beside = "Limit: " + limit_cell(*one).text;
    card.conditions = title_of(one->name);
    if (!keys.verdict_keys.confident.in(keys.verdict.of(*one->run))) {
      card.cautions.emplace_back("The verdict is not confident.");
    }
  }
  return headline;
}

Section section_of(const Measurement& one) {
  const ProfileKind& keys = profile_kind();
  const Run& run = *one.run;
  Section section{Place::verdict, "Profile: " + title_of(one.label())};
  section.subject = &run;
  section.introduction = "In all: " + totals_of(run) + '.';
  if (one.repeats.runs.size() > 1) {
    section.introduction += " This is one of " + counted(one.repeats.runs.size(), "run") + '.';
  }
  section.statements.push_back(
      {"Verdict", std::string{keys.verdict_keys.text.in(keys.verdict.of(run))}});
  if (!run.notes.empty()) section.statements.push_back({"Notes", join_known(run.notes, " ")});
  add_pictures(section, run);
  section.tables = {gain_table(run), stack_table(run), phase_table(run), thread_table(run),
                    wait_table(run)};
  return section;
}

}  // namespace

void view_profiles(Report& report, const Measurements& all) {
  const ProfileKind& keys = profile_kind();
  Measurements shown = select(all, &Measurement::is_valid);
  shown.resize(std::min(shown.size(), most_profiles_shown));
  for (const auto& [name, inputs] : group_by(shown, &Measurement::name)) {
    report.headlines.push_back(headline_of(inputs));
  }
  if (all.size() > 1 || shown.empty() || all.front()->repeats.runs.size() > 1) {
    Section overview{Place::verdict, "Profiles"};
    overview.tables.push_back(tabulate(all, {{"Time", keys.length.name},
                                             {"CPU time", keys.cpu_time.name},
                                             {"Limit", limit_cell, Table::Content::text},
                                             runs_column()}));
    report.sections.push_back(std::move(overview));
  }
  for (const Measurement* one : shown) report.sections.push_back(section_of(*one));
}

CsvForm profile_csv() {
  const auto verdict_of = [](const Run& run) {
    return profile_kind().has(run) ? profile_kind().verdict.of(run) : Node{};
  };
  const auto with_exit_status = [](const Run& run) {
    std::vector<Run> rows{run};
    const int status = profile_kind().exit_status.of(run).value_or(0);
    if (status != 0) rows[0].metrics.set(profile_kind().exit_status, status);
    return rows;
  };
  return {{{"verdict.", verdict_of}}, with_exit_status};
}

}  // namespace weir::profile

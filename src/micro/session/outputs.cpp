#include "micro/session/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include <weir/report.hpp>

#include "core/held_signals.hpp"
#include "host/streams.hpp"
#include "micro/kind/keys.hpp"
#include "micro/session/google_formats.hpp"
#include "micro/session/streams.hpp"

namespace weir::micro {
namespace {

/// Google Benchmark's table leaves room for "_median" and the like.
std::size_t name_width(const Round& round, bool with_statistics) {
  std::size_t name = with_statistics ? 10 : 0;
  std::size_t suffix = 0;
  for (const std::size_t index : round.chosen()) {
    name = std::max(name, round.cases()[index].name.size());
    if (!with_statistics || round.blank_row(index).repetitions == 1) continue;
    suffix = std::max(suffix, std::string_view{"_median"}.size());
    for (const Statistic& statistic : round.cases()[index].statistics) {
      suffix = std::max(suffix, statistic.name.size() + 1);
    }
  }
  return name + suffix;
}

}  // namespace

Outputs::Outputs(const Options& options, const Round& round, Listeners listeners)
    : options_(options),
      round_(round),
      listeners_(std::move(listeners)),
      screen_(choose_screen()),
      destination_(options.destination),
      name_width_(name_width(round, false)),
      table_(name_width(round, true), options.counters_tabular) {
  // A case may change the working directory.
  destination_.make_absolute();
  if (!listeners_.file && !options.benchmark_out.empty()) {
    rows_path_ = std::filesystem::absolute(options.benchmark_out);
  }
  const bool tells_context = screen_ == Screen::table || screen_ == Screen::csv;
  if (tells_context || screen_ == Screen::json || !rows_path_.empty()) {
    context_ = google_context(options);
  }
  if (tells_context) print_error(describe_context(context_, options));
}

Outputs::Screen Outputs::choose_screen() const {
  if (options_.saves_to_stdout()) return Screen::silent;
  if (options_.destination.json) return Screen::document;
  if (listeners_.display) return Screen::listener;
  if (options_.silent_with_file && !options_.benchmark_out.empty()) return Screen::silent;
  if (options_.format == Format::json) return Screen::json;
  if (options_.format == Format::csv) return Screen::csv;
  return options_.front == Front::google ? Screen::table : Screen::weir;
}

bool Outputs::has_color() const {
  return options_.color.value_or(host::takes_color(STDOUT_FILENO));
}

bool Outputs::hides_repetitions(std::size_t index, bool on_screen) const {
  const Case& one = round_.cases()[index];
  const bool everywhere = one.report_aggregates_only.value_or(options_.report_aggregates_only);
  if (!on_screen) return everywhere;
  return one.display_aggregates_only.value_or(
      one.report_aggregates_only.value_or(everywhere || options_.display_aggregates_only));
}

void Outputs::display(std::string_view text) {
  std::optional<HeldSignals> held;
  if (writes_at_the_end()) held.emplace();
  try {
    (prints_at_the_end() ? print_result : print)(text);
  } catch (const MeasureError& error) {
    if (!writes_at_the_end()) {
      print_error(text);
      throw;
    }
    trouble_ = error.what();
    screen_has_failed_ = true;
  }
}

report::MicroStyle Outputs::style() const {
  return {name_width_, options_.time_unit ? name_of(*options_.time_unit) : "", has_color()};
}

void Outputs::notify(std::string_view notice) const {
  if (screen_ != Screen::silent) remark(notice);
}

void Outputs::add(const Run& run, std::size_t index) {
  const bool failed = run.status == Status::failed;
  if (screen_ == Screen::weir) {
    has_interval_ |= report::has_lone_interval(run);
    if (!failed && round_.blank_row(index).repetitions > 1 && hides_repetitions(index, true))
      return;
    return display(report::micro_view(run, style()));
  }
  if (failed && screen_ != Screen::table && !micro::is_skipped(run)) {
    remark(fmt::format("{} failed. {}", run.name, run.notes.empty() ? "" : run.notes.front()));
  }
  if (failed || screen_ != Screen::table) return;
  for (const std::string& note : run.notes) {
    std::string line = fmt::format("{}: {}", run.name, note);
    if (afterword_.empty() || afterword_.back() != line) afterword_.push_back(std::move(line));
  }
}

void Outputs::add(const CompletedCase& done) {
  const auto pass_on = [&](void (Outputs::*take)(std::span<const GoogleRow>), bool on_screen) {
    if (done.aggregates.empty() || !hides_repetitions(done.rows.front().case_index, on_screen)) {
      (this->*take)(done.rows);
    } else {
      // A failure is never hidden.
      for (const GoogleRow& row : done.rows) {
        if (row.error) (this->*take)({&row, 1});
      }
    }
    if (!done.aggregates.empty()) (this->*take)(done.aggregates);
  };
  pass_on(&Outputs::show, true);
  pass_on(&Outputs::file, false);
  if (screen_ == Screen::weir && !done.runs.empty())
    display(report::repetitions_view(group_repeats(done.runs).at(0), style()));
}

void Outputs::add_view(const Result& others) {
  if (screen_ != Screen::weir || others.runs.empty()) return;
  if (std::exchange(has_interval_, false)) display(report::interval_caveat);
  display('\n' + to_console(others));
}

void Outputs::show(std::span<const GoogleRow> rows) {
  if (screen_ == Screen::listener) listeners_.display(rows);
  if (screen_ == Screen::table) display(table_.lines(rows, has_color()));
  if (screen_ == Screen::json || screen_ == Screen::csv) {
    shown_rows_.insert(shown_rows_.end(), rows.begin(), rows.end());
  }
}

void Outputs::file(std::span<const GoogleRow> rows) {
  if (listeners_.file) listeners_.file(rows);
  if (!rows_path_.empty()) filed_rows_.insert(filed_rows_.end(), rows.begin(), rows.end());
}

bool Outputs::prints_at_the_end() const {
  return screen_ == Screen::document || screen_ == Screen::json || screen_ == Screen::csv;
}

bool Outputs::writes_at_the_end() const {
  return !destination_.files.empty() || !rows_path_.empty() || prints_at_the_end();
}

std::string Outputs::file_contents() const {
  if (options_.out_format == Format::json) return to_google_json(context_, filed_rows_);
  if (options_.out_format == Format::csv) return to_google_csv(filed_rows_);
  return describe_context(context_, options_) +
         GoogleTable(name_width(round_, true), options_.counters_tabular).lines(filed_rows_);
}

void Outputs::finish(const Result& result) {
  const std::string document = screen_ == Screen::document ? to_json(result) : "";
  bool is_saved = false;
  const auto try_to = [&](const auto& save) {
    try {
      save();
      is_saved = true;
    } catch (const MeasureError& error) {
      trouble_ = error.what();
    }
  };
  if (!destination_.files.empty()) {
    try_to([&] { destination_.save({program_invocation_short_name, result}, document); });
  }
  if (!rows_path_.empty()) try_to([&] { write_file(rows_path_, file_contents()); });

  if (screen_ == Screen::document) display(document);
  if (screen_ == Screen::json) display(to_google_json(context_, shown_rows_));
  if (screen_ == Screen::csv) display(to_google_csv(shown_rows_));
  if (has_interval_) display(report::interval_caveat);
  for (const std::string& line : afterword_) remark(line);
  if (trouble_.empty()) return;
  const bool is_shown = screen_ != Screen::silent && !screen_has_failed_;
  if (!is_saved && !is_shown) print_error(to_console(result));
  throw MeasureError(trouble_);
}

}  // namespace weir::micro

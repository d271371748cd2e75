/// The kinds of run that this build knows. Their list is in src/kinds/list.cpp, above the folders
/// that declare them. A run of any other kind gets a table of its metrics.
#pragma once

#include <span>
#include <string_view>

#include "core/kind.hpp"
#include "report/model/tables.hpp"

namespace weir::report {

/// What a kind prints in one go.
struct ConsoleBlock {
  /// A run and its parts or, if its kind is `printed_together`, all the neighbours of that kind.
  std::span<const Run> runs;
  const Fields& environment;
  const ConsoleOptions& options;
};

/// What a kind adds to the CSV form, beyond a row for each run.
struct CsvForm {
  /// The keys of an object of a run, each as a column after `prefix`.
  struct Columns {
    std::string_view prefix;
    /// It is asked of every row, of any kind, and gives nothing for those of others.
    Node (*object)(const Run&);
    bool follows_metrics = false;
    /// One that is too large for a cell.
    std::string_view left_out;
  };

  std::vector<Columns> columns;
  /// The rows that stand for a run, if not just itself.
  std::vector<Run> (*rows)(const Run&) = nullptr;
  /// For further rows, too many to make a run of each: one that has all their keys, if there are
  /// any; and what appends them, given the headings between `status` and `notes`.
  std::optional<Run> (*specimen)(const Run&) = nullptr;
  void (*write_many)(const Run&, std::string_view input, std::span<const std::string> headings,
                     std::string& csv) = nullptr;
};

/// A kind's declaration, and how it is shown. Each function may be left out, and must take runs
/// with any key missing.
struct KnownKind {
  const Kind& keys;
  /// Adds the headlines and sections of the measurements of this kind.
  void (*view)(Report&, const Measurements&) = nullptr;
  /// Has the last word on a report of no other kind: on its title, summary and key, say.
  void (*lead)(Report&, const Measurements&) = nullptr;
  /// With the status and the notes. If it gives nothing, the metrics are listed.
  std::string (*console)(const ConsoleBlock&) = nullptr;
  bool printed_together = false;
  /// From the command that took a run among others, the one that takes only that run.
  std::vector<std::string> (*command)(const Run&, std::vector<std::string> words) = nullptr;
  /// Whether `command` itself leaves out the options that save, as it knows which they are.
  bool command_saves_nothing = false;
  CsvForm csv;
  /// Whether a run, of any kind, is only a part of the run of this kind that it follows.
  bool (*is_part)(const Run&) = nullptr;
  /// The few figures of a line in a sweep's summary, if not just the metrics that lead.
  std::vector<FigureColumn> (*summary)() = nullptr;
  /// For people, the other machine that a run measured with, given its result's environment.
  std::string (*peer)(const Run&, Node environment) = nullptr;
  /// Why a comparison fails with this as its new run: parts failed, which its figures leave out.
  std::optional<std::string> (*failed_parts)(const Run&) = nullptr;
  /// How many times its figure another run of the same code can show, if that is known.
  double (*noise_of_one_run)(const Run&) = nullptr;
  /// A detail that, unless it is false or 0, shows that a run ended badly, whatever its status.
  const Key* bad_ending = nullptr;
  /// Whether a failed run was only left out on purpose.
  bool (*is_skipped)(const Run&) = nullptr;
  /// Its runs speak of other results, so the reader of a folder leaves them out.
  bool is_about_results = false;
  /// A run's samples are repetitions of its metrics, and are read wherever it is.
  bool samples_repeat = false;
};

/// In the order of their headlines and, within a Place, of their sections.
std::span<const KnownKind> known_kinds();
/// Null for any other kind.
const KnownKind* find_kind(std::string_view name);
/// Such a run is no measurement of its own.
bool is_part_of_another(const Run& run);
/// Whether it has runs, and all are of a kind that `is_about_results`.
bool is_about_results(const Result& result);

}  // namespace weir::report

/// Where a round's runs go: the terminal as they end, and documents and files afterwards.
#pragma once

#include <string>
#include <vector>

#include "micro/kind/console.hpp"
#include "micro/session/google_formats.hpp"
#include "micro/session/round.hpp"

namespace weir::micro {

class Outputs {
 public:
  /// Prints what comes before the first case. Both `options` and `round` must outlast it.
  Outputs(const Options& options, const Round& round, Listeners listeners);

  /// Unless the terminal is to stay silent.
  void notify(std::string_view notice) const;
  /// `index` is its case's.
  void add(const Run& run, std::size_t index);
  void add(const CompletedCase& done);
  /// For runs of other kinds, which only Weir's own console shows.
  void add_view(const Result& others);

  /// Whether finish() has more to do than to end the console's text.
  [[nodiscard]] bool writes_at_the_end() const;
  /// Throws MeasureError, once it has written all that it can. Figures that have found no other
  /// place go to stderr.
  void finish(const Result& result);

 private:
  enum class Screen { silent, listener, document, weir, table, json, csv };

  [[nodiscard]] Screen choose_screen() const;
  /// Those are the formats that programs read.
  [[nodiscard]] bool prints_at_the_end() const;
  [[nodiscard]] bool has_color() const;
  [[nodiscard]] report::MicroStyle style() const;
  /// A failure to print does not cost the files.
  void display(std::string_view text);
  [[nodiscard]] bool hides_repetitions(std::size_t index, bool on_screen) const;
  void show(std::span<const GoogleRow> rows);
  void file(std::span<const GoogleRow> rows);
  [[nodiscard]] std::string file_contents() const;

  const Options& options_;
  const Round& round_;
  Listeners listeners_;
  Screen screen_;
  saving::Destination destination_;
  std::string rows_path_;
  std::size_t name_width_;
  Fields context_;
  GoogleTable table_;
  std::vector<GoogleRow> shown_rows_;
  std::vector<GoogleRow> filed_rows_;
  /// The notes, for which Google Benchmark's table has no place.
  std::vector<std::string> afterword_;
  std::string trouble_;
  bool screen_has_failed_ = false;
  bool has_interval_ = false;
};

}  // namespace weir::micro

/// Google Benchmark's formats: what they say about the machine, JSON, CSV and the console table.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "micro/session/google_row.hpp"
#include "micro/session/options.hpp"

namespace weir::micro {

/// The JSON format's "context", with `options.context` at its end.
Fields google_context(const Options& options);

/// The lines that come before the table.
std::string describe_context(const Fields& context, const Options& options);

/// Strict: a number that is not finite is null.
std::string to_google_json(const Fields& context, std::span<const GoogleRow> rows);
/// It has a column for every counter of any row.
std::string to_google_csv(std::span<const GoogleRow> rows);

/// The names of the cases alone.
std::string list_names(std::span<const GoogleRow> rows, Format format);

/// Column for column as Google Benchmark prints it, since tools parse it.
class GoogleTable {
 public:
  GoogleTable(std::size_t name_width, bool counters_tabular)
      : name_width_(name_width), tabular_(counters_tabular) {}

  /// The next lines, with a heading wherever one is due.
  std::string lines(std::span<const GoogleRow> rows, bool color = false);
  /// The parts of those.
  [[nodiscard]] std::string heading(const GoogleRow& row) const;
  [[nodiscard]] std::string line(const GoogleRow& row, bool color) const;

 private:
  [[nodiscard]] std::string counters(const GoogleRow& row) const;

  std::size_t name_width_;
  bool tabular_;
  /// The counters of the last heading.
  std::optional<std::string> columns_;
};

}  // namespace weir::micro

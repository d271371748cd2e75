/// Google Benchmark's console table, column for column, since tools parse it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "micro/session/row.hpp"

namespace weir::micro {

class GoogleTable {
 public:
  GoogleTable(std::size_t name_width, bool counters_tabular)
      : name_width_(name_width), tabular_(counters_tabular) {}

  /// The next lines, with a heading wherever one is due.
  std::string lines(std::span<const Row> rows, bool color = false);

 private:
  std::string heading_for(const Row& row);
  [[nodiscard]] std::string counters(const Row& row) const;

  std::size_t name_width_;
  bool tabular_;
  /// The counters of the last heading.
  std::optional<std::string> columns_;
};

}  // namespace weir::micro

/// Tables with a row for each measurement.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/model/measurement.hpp"

namespace weir::report {

/// With a cell for each row, by its number. It is left out if none says more than `dull`, or gives
/// a reason for being absent.
void add_column(Table& table, Table::Column column, const std::function<Cell(std::size_t)>& cell_of,
                std::string_view dull = "");

struct FigureColumn {
  FigureColumn(std::string heading, std::string metric);
  FigureColumn(std::string heading, std::function<Cell(const Measurement&)> cell_of,
               Table::Content content = Table::Content::figure);

  Table::Column column;
  std::function<Cell(const Measurement&)> cell;
};

/// A measurement's notes belong in the first table that shows it; later ones only mark it.
enum class Notes { shown, left_out };

/// Each row begins with the name, the input and the mark of runs that were not valid.
Table tabulate(const Measurements& measurements, const std::vector<FigureColumn>& columns,
               Notes notes = Notes::shown);

/// How many runs stand behind a row's figures.
FigureColumn runs_column();

}  // namespace weir::report

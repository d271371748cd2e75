/// How each kind of run looks on the console. A view gives the figures; the status and the notes
/// are added to it in console.cpp.
#pragma once

#include <string>

#include <weir/report.hpp>

#include "core/printable.hpp"
#include "report/text_layout.hpp"

namespace weir::report {

/// One labelled line of a view.
inline std::string row(std::string_view label, std::string_view text) {
  return "  " + padded(label, 11) + printable(text) + '\n';
}

}  // namespace weir::report

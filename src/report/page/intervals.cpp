#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "report/page/markup.hpp"

namespace weir::report::page {

void write_chart(std::string& out, const IntervalChart& chart) {
  static constexpr std::array tones{"plain", "good", "bad", "doubtful"};
  const auto place = [&](double value) {
    return 50 + 50 * std::clamp(value / chart.reach, -1.0, 1.0);
  };
  out +=
      fmt::format("<figure class=\"bars intervals\" style=\"--band:{:.2f}%\">", place(-chart.band));
  write_caption(out, chart.title, chart.caption);
  out += "<ul>";
  for (const IntervalChart::Row& row : chart.rows) {
    out += fmt::format("<li class={}><span>{}</span><div>",
                       tones.at(static_cast<std::size_t>(row.tone)), escaped(row.label));
    if (row.interval) {
      out += fmt::format("<i style=\"left:{:.2f}%;right:{:.2f}%\"></i>", place(row.interval->low),
                         100 - place(row.interval->high));
    }
    const char* beyond = row.value > chart.reach    ? " class=above"
                         : row.value < -chart.reach ? " class=below"
                                                    : "";
    out += fmt::format("<b{} style=\"left:{:.2f}%\"></b></div><span>{}</span>\n", beyond,
                       place(row.value), escaped(row.text));
  }
  out += "<li class=scale aria-hidden=true><span></span><div>";
  for (const double share : {-1.0, -0.5, 0.0, 0.5, 1.0}) {
    const double value = share * chart.reach;
    out += fmt::format("<small style=\"left:{}%\">{}</small>", place(value),
                       share == 0 ? "0" : fmt::format("{:+.3g}%", 100 * value));
  }
  out += "</div><span></span></ul></figure>\n";
}

}  // namespace weir::report::page

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "report/page/markup.hpp"

namespace weir::report::page {

namespace {

/// For each tone, its class and its meaning.
constexpr std::array<std::pair<const char*, const char*>, 4> tones{
    {{"plain", "The same"}, {"good", "Better"}, {"bad", "Worse"}, {"doubtful", "Inconclusive"}}};

/// Of the marks that the chart has.
void write_key_of(std::string& out, const IntervalChart& chart) {
  std::vector<std::pair<std::string, std::string>> key;
  for (std::size_t tone = 0; tone < tones.size(); ++tone) {
    if (std::ranges::count(chart.rows, static_cast<IntervalChart::Tone>(tone),
                           &IntervalChart::Row::tone) > 0) {
      key.emplace_back(tones[tone]);
    }
  }
  if (chart.band > 0)
    key.emplace_back("band", fmt::format("Threshold, ±{:.4g}%", 100 * chart.band));
  const auto is_cut = [&](const IntervalChart::Row& row) {
    const auto [low, high] = row.interval.value_or(Interval{row.value, row.value});
    return low < -chart.reach || high > chart.reach;
  };
  if (std::ranges::any_of(chart.rows, is_cut)) key.emplace_back("beyond", "Goes on past the scale");
  write_key(out, key);
}

}  // namespace

void write_chart(std::string& out, const IntervalChart& chart) {
  const auto place = [&](double value) {
    return 50 + 50 * std::clamp(value / chart.reach, -1.0, 1.0);
  };
  out +=
      fmt::format("<figure class=\"bars intervals\" style=\"--band:{:.2f}%\">", place(-chart.band));
  write_caption(out, chart.title, chart.caption);
  write_key_of(out, chart);
  out += "<ul>";
  for (const IntervalChart::Row& row : chart.rows) {
    out += fmt::format("<li class={}><span>{}</span><div>",
                       tones.at(static_cast<std::size_t>(row.tone)).first, escaped(row.label));
    if (row.interval) {
      out += fmt::format("<i class=\"{}{}\" style=\"left:{:.2f}%;right:{:.2f}%\"></i>",
                         row.interval->low < -chart.reach ? "cut-low " : "",
                         row.interval->high > chart.reach ? "cut-high" : "",
                         place(row.interval->low), 100 - place(row.interval->high));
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

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "report/one_line.hpp"
#include "report/page/markup.hpp"

namespace weir::report::page {
namespace {

/// The names by which charts.js knows them.
constexpr std::array<std::pair<Unit, std::string_view>, 6> unit_names{
    {{Unit::size, "bytes"},
     {Unit::bit_rate, "bits"},
     {Unit::packet_rate, "packets"},
     {Unit::nanoseconds, "nanoseconds"},
     {Unit::seconds, "seconds"},
     {Unit::percent, "percent"}}};

Value data_of(const LineChart::Axis& axis) {
  List ticks;
  for (const auto& [value, text] : axis.ticks) {
    ticks.emplace_back(Fields{{"value", value}, {"text", text}});
  }
  const auto* unit =
      std::ranges::find(unit_names, axis.unit, [](const auto& one) { return one.first; });
  return Fields{{"title", one_line(axis.title)},
                {"unit", unit != unit_names.end() ? unit->second : "plain"},
                {"logarithmic", axis.logarithmic},
                {"ticks", std::move(ticks)}};
}

Value data_of(const LineChart::Series& series) {
  List points;
  for (const auto& [x, y, interval, text] : series.points) {
    Fields point{{"x", x}, {"y", y}, {"text", text}};
    if (interval) point["interval"] = List{interval->low, interval->high};
    points.emplace_back(std::move(point));
  }
  Fields data{{"label", one_line(series.label)}, {"input", series.input}};
  data["points"] = std::move(points);
  if (series.on_right) data["scale"] = "right";
  if (series.longest_gap) data["gap"] = *series.longest_gap;
  return data;
}

/// The stylesheet has this many.
std::size_t colour_of(std::size_t index) { return index % 8; }

double length_of(const BarChart& chart, const BarChart::Bar& bar) {
  double length = 0;
  for (const std::optional<double>& part : bar.lengths) {
    const double size = std::max(part.value_or(0), 0.0);
    length = chart.stacked ? length + size : std::max(length, size);
  }
  return length;
}

/// Names the colours or marks of a chart: each entry is a class of the stylesheet, and its meaning.
void write_key(std::string& out, const std::vector<std::pair<std::string, std::string>>& entries) {
  out += "<div class=legend>";
  for (const auto& [style, meaning] : entries) {
    out += fmt::format("<span><i class={}></i>{}</span>", style, escaped(meaning));
  }
  out += "</div>\n";
}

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

void write_caption(std::string& out, std::string_view title, std::string_view caption) {
  out += fmt::format("<figcaption><h3>{}</h3><p>{}</p></figcaption>\n", escaped(title),
                     escaped(caption));
}

void write_chart(std::string& out, const LineChart& chart) {
  List series;
  for (const LineChart::Series& one : chart.series) series.push_back(data_of(one));
  Fields data{{"x", data_of(chart.x)}, {"y", data_of(chart.y)}};
  if (chart.right) data["right"] = data_of(*chart.right);
  data["series"] = std::move(series);

  out += "<figure class=lines>";
  write_caption(out, chart.title, chart.caption);
  out += fmt::format(
      "<div class=plot><canvas role=img aria-label=\"{}\" data-chart=\"{}\"></canvas></div>\n",
      escaped(chart.title), escaped(json::write(std::move(data))));
  if (chart.series.size() > 1) {
    out += "<div class=legend>";
    for (std::size_t index = 0; index < chart.series.size(); ++index) {
      out += fmt::format("<button type=button aria-pressed=true><i class=c{}></i>{}</button>",
                         colour_of(index), escaped(chart.series[index].label));
    }
    out += "</div>";
  }
  out +=
      "<p class=cut hidden>An arrow marks an interval that goes on past the plot.</p></figure>\n";
}

void write_chart(std::string& out, const BarChart& chart) {
  out += "<figure class=bars>";
  write_caption(out, chart.title, chart.caption);
  if (chart.stacked || chart.parts.size() > 1) {
    std::vector<std::pair<std::string, std::string>> key;
    for (const std::string& part : chart.parts) {
      key.emplace_back(fmt::format("c{}", colour_of(key.size())), part);
    }
    write_key(out, key);
  }
  double longest = 0;
  for (const BarChart::Bar& bar : chart.bars) longest = std::max(longest, length_of(chart, bar));
  out += chart.stacked ? "<ul class=stacked>" : "<ul>";
  for (const BarChart::Bar& bar : chart.bars) {
    out += fmt::format("<li><span>{}</span><div>", escaped(bar.label));
    for (std::size_t index = 0; index < bar.lengths.size(); ++index) {
      const double length = bar.lengths[index].value_or(0);
      if (length <= 0) continue;
      out += fmt::format("<i class=c{} style=\"width:{:.2f}%\"></i>", colour_of(index),
                         100 * (length / longest));
    }
    out += fmt::format("</div><span>{}</span>\n", escaped(bar.text));
  }
  out += "</ul></figure>\n";
}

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

// A pipeline's graph, as SVG. A long one winds to and fro, in bands of a few layers.

#include <algorithm>

#include <fmt/format.h>

#include "report/model/layers.hpp"
#include "report/one_line.hpp"
#include "report/page/markup.hpp"
#include "report/text_layout.hpp"

namespace weir::report::page {
namespace {

constexpr std::size_t layers_in_a_band = 6;
constexpr double node_height = 46;
constexpr double edge_length = 50;
constexpr double gauge_width = 26;
constexpr double band_gap = 16;
/// Of the labels' fixed-pitch type.
constexpr double letter_width = 7.25;
/// What a page of the usual width can show unscaled.
constexpr double full_width = 1110;

struct Position {
  double x = 0;
  double y = 0;
};

class Drawing {
 public:
  Drawing(const FlowChart& chart, const Layers& layers)
      : chart_(chart), layers_(layers), centres_(layers.spots.size()) {
    const std::size_t count = layers.layers.size();
    const auto columns = static_cast<double>(std::min(count, layers_in_a_band));
    margin_ = count > layers_in_a_band ? 44 : 4;
    std::size_t longest = 14;
    for (const auto& node : chart.nodes) longest = std::max(longest, width_of(node.label));
    const double room = (full_width - 2 * margin_ + edge_length) / columns - edge_length;
    node_width_ = std::min(room, 20 + letter_width * static_cast<double>(longest));
    width_ = 2 * margin_ + columns * (node_width_ + edge_length) - edge_length;
    for (std::size_t first = 0; first < count; first += layers_in_a_band) {
      place_band(first, std::min(count, first + layers_in_a_band));
    }
  }

  void write(std::string& out) const {
    out += fmt::format(
        "<div class=scroll><svg role=img aria-label=\"{0}\" viewBox=\"0 0 {1:.0f} {2:.0f}\" "
        "style=\"max-width:{1:.0f}px;min-width:{3:.0f}px\">\n",
        escaped(chart_.title), width_, height_ - band_gap, 0.7 * width_);
    for (std::size_t edge = 0; edge < chart_.edges.size(); ++edge) write_edge(out, edge);
    for (std::size_t node = 0; node < chart_.nodes.size(); ++node) write_node(out, node);
    out += "</svg></div>";
  }

 private:
  [[nodiscard]] double room_for(std::size_t spot) const {
    return layers_.spots[spot].node ? node_height + 14 : 20;
  }

  /// 1 where the flow is to the right, and -1 where it is to the left.
  [[nodiscard]] double heading(std::size_t spot) const {
    return layers_.spots[spot].layer / layers_in_a_band % 2 == 0 ? 1 : -1;
  }

  void place_band(std::size_t first, std::size_t end) {
    std::vector<double> heights(end - first);
    for (std::size_t layer = first; layer < end; ++layer) {
      for (const std::size_t spot : layers_.layers[layer]) heights[layer - first] += room_for(spot);
    }
    const double tallest = std::ranges::max(heights);
    for (std::size_t column = 0; column < heights.size(); ++column) {
      const double along =
          margin_ + node_width_ / 2 + static_cast<double>(column) * (node_width_ + edge_length);
      double top = height_ + (tallest - heights[column]) / 2;
      for (const std::size_t spot : layers_.layers[first + column]) {
        centres_[spot] = {heading(spot) > 0 ? along : width_ - along, top + room_for(spot) / 2};
        top += room_for(spot);
      }
    }
    height_ += tallest + band_gap;
  }

  /// `side` is 1 where the flow leaves a spot, and -1 where it enters.
  [[nodiscard]] Position port(std::size_t spot, double side, double drop) const {
    return {centres_[spot].x + side * heading(spot) * node_width_ / 2,
            centres_[spot].y + (layers_.spots[spot].node ? drop : 0)};
  }

  void write_edge(std::string& out, std::size_t index) const {
    const FlowChart::Edge& edge = chart_.edges[index];
    const auto& [spots, is_backward] = layers_.routes[index];
    if (spots.size() < 2) return;
    // Clear of an edge that joins the same two nodes forwards.
    const double drop = is_backward ? 14 : 0;
    std::string path;
    Position middle;
    for (std::size_t at = 1; at < spots.size(); ++at) {
      const Position from = port(spots[at - 1], 1, drop);
      const Position to = port(spots[at], -1, drop);
      const bool turns = heading(spots[at - 1]) != heading(spots[at]);
      const double reach = turns ? 0.75 * edge_length : edge_length / 2;
      const double out_x = from.x + reach * heading(spots[at - 1]);
      const double in_x = to.x - reach * heading(spots[at]);
      path += fmt::format("{0}{1:.0f} {2:.0f}C{3:.0f} {2:.0f} {4:.0f} {6:.0f} {5:.0f} {6:.0f}",
                          at == 1 ? 'M' : 'L', from.x, from.y, out_x, in_x, to.x, to.y);
      middle = {(from.x + to.x + 3 * (out_x + in_x)) / 8 - (turns ? 0 : 3 * heading(spots[0])),
                (from.y + to.y) / 2};
    }
    if (spots.size() > 2) middle = centres_[spots[1]];
    const std::size_t head = is_backward ? spots.front() : spots.back();
    const Position tip = port(head, is_backward ? 1 : -1, drop);
    out += fmt::format(
        "<g class=\"edge{}\"><title>{}</title><path d=\"{}\"/>"
        "<path class=head d=\"M{:.0f} {:.0f}l{:.0f} -4v8z\"/>",
        edge.is_direct ? " direct" : "", escaped(edge.text), path, tip.x, tip.y,
        (is_backward ? 7 : -7) * heading(head));
    if (edge.fill) {
      const std::string box =
          fmt::format("x={:.0f} y={:.0f} height=10 rx=2", middle.x - gauge_width / 2, middle.y - 5);
      out += fmt::format("<rect {0} width={1} /><rect class=fill {0} width={2:.1f} />", box,
                         gauge_width, gauge_width * *edge.fill);
    }
    out += "</g>\n";
  }

  void write_node(std::string& out, std::size_t index) const {
    const FlowChart::Node& node = chart_.nodes[index];
    const auto letters = static_cast<std::size_t>((node_width_ - 12) / letter_width);
    out += fmt::format(
        "<g class=\"node{0}\" transform=\"translate({1:.0f} {2:.0f})\"><title>{3}</title>"
        "<rect {4} /><rect class=load {4} fill-opacity={5:.2f} />"
        "<text class=name y=-3>{6}</text><text y=14>{7}</text></g>\n",
        node.is_blamed ? " blamed" : "", centres_[index].x, centres_[index].y, escaped(node.label),
        fmt::format("x={:.1f} y={} width={:.1f} height={} rx=7", -node_width_ / 2, -node_height / 2,
                    node_width_, node_height),
        node.load.value_or(0), escaped(shortened(one_line(node.label), letters)),
        escaped(node.text));
  }

  const FlowChart& chart_;
  const Layers& layers_;
  std::vector<Position> centres_;
  double margin_ = 0;
  double node_width_ = 0;
  double width_ = 0;
  double height_ = 0;
};

}  // namespace

void write_chart(std::string& out, const FlowChart& chart) {
  const std::optional<Layers> layers = layers_of(chart);
  out += "<figure class=flow>";
  write_caption(out, chart.title, layers ? chart.caption : "It is too large to draw.");
  if (layers) Drawing{chart, *layers}.write(out);
  out += "</figure>\n";
}

void write_chart(std::string& out, const HeatMap& map) {
  std::string columns;
  for (const HeatMap::Slice& slice : map.slices)
    columns += fmt::format(" {:.4f}fr", 100 * slice.length);
  out += fmt::format("<figure class=\"heat{}\" style=\"--slices:{}\">",
                     map.is_of_fill ? " of-fill" : "", columns);
  write_caption(out, map.title, map.caption);
  out += "<ul>";
  for (const HeatMap::Row& row : map.rows) {
    out += fmt::format("<li><span title=\"{0}\">{0}</span><div>", escaped(row.label));
    for (std::size_t at = 0; at < map.slices.size(); ++at) {
      const std::optional<double> share = row.shares[at];
      out += fmt::format("<i{} style=--share:{:.2f} title=\"{}: {}\"></i>",
                         row.marks[at] ? " class=marked"
                         : share       ? ""
                                       : " class=unknown",
                         share.value_or(0), escaped(map.slices[at].text),
                         share ? format_whole_percent(100 * *share) : "not measured");
    }
    out += "</div>\n";
  }
  out += "<li class=steady><span>steady part</span><div>";
  for (const HeatMap::Slice& slice : map.slices) out += slice.is_steady ? "<b></b>" : "<u></u>";
  out += "</div><li class=ticks><span></span><div>";
  for (const std::string& tick : map.ticks) out += fmt::format("<small>{}</small>", escaped(tick));
  out += "</div></ul></figure>\n";
}

}  // namespace weir::report::page

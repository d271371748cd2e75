#include "report/model/layers.hpp"

#include <algorithm>
#include <ranges>

namespace weir::report {
namespace {

constexpr std::size_t max_spots = 4000;

using Adjacency = std::vector<std::vector<std::size_t>>;

/// Each node comes after those that it leads to, unless that edge closes a cycle.
std::vector<std::size_t> post_order(const Adjacency& leads_to) {
  std::vector<bool> seen(leads_to.size());
  std::vector<std::size_t> order;
  const auto visit = [&](const auto& self, std::size_t node) -> void {
    if (seen[node]) return;
    seen[node] = true;
    for (const std::size_t other : leads_to[node]) self(self, other);
    order.push_back(node);
  };
  for (std::size_t node = 0; node < leads_to.size(); ++node) visit(visit, node);
  return order;
}

/// Each node follows all that feed it. A source stands just before the first that it feeds.
std::vector<std::size_t> layer_numbers(const FlowChart& chart) {
  Adjacency next(chart.nodes.size());
  for (const FlowChart::Edge& edge : chart.edges) next[edge.from].push_back(edge.to);
  std::vector<std::size_t> layer(next.size());
  std::vector<bool> is_placed(next.size());
  std::vector<std::size_t> order = post_order(next);
  std::ranges::reverse(order);
  for (const std::size_t node : order) {
    is_placed[node] = true;
    std::erase_if(next[node], [&](std::size_t later) { return is_placed[later]; });
    for (const std::size_t later : next[node])
      layer[later] = std::max(layer[later], layer[node] + 1);
  }
  for (std::size_t node = 0; node < next.size(); ++node) {
    if (layer[node] > 0 || next[node].empty()) continue;
    layer[node] = layer[std::ranges::min(next[node], {}, [&](auto at) { return layer[at]; })] - 1;
  }
  return layer;
}

/// Puts each spot near the mean height of its neighbours in one adjacent layer.
void sort_layer(std::vector<std::size_t>& layer, const Adjacency& neighbours,
                std::vector<double>& height) {
  for (const std::size_t spot : layer) {
    double sum = 0;
    for (const std::size_t other : neighbours[spot]) sum += height[other];
    if (!neighbours[spot].empty())
      height[spot] = sum / static_cast<double>(neighbours[spot].size());
  }
  std::ranges::stable_sort(layer, {}, [&](std::size_t spot) { return height[spot]; });
  double place = -static_cast<double>(layer.size()) / 2;
  for (const std::size_t spot : layer) height[spot] = place++;
}

void untangle(Layers& result) {
  Adjacency before(result.spots.size());
  Adjacency after(result.spots.size());
  for (const Layers::Route& route : result.routes) {
    for (std::size_t at = 1; at < route.spots.size(); ++at) {
      before[route.spots[at]].push_back(route.spots[at - 1]);
      after[route.spots[at - 1]].push_back(route.spots[at]);
    }
  }
  std::vector<double> height(result.spots.size());
  for (auto& layer : result.layers) sort_layer(layer, before, height);
  for (auto& layer : std::views::reverse(result.layers)) sort_layer(layer, after, height);
  for (auto& layer : result.layers) sort_layer(layer, before, height);
}

}  // namespace

std::optional<Layers> layers_of(const FlowChart& chart) {
  if (chart.nodes.size() + chart.edges.size() > max_spots) return std::nullopt;
  Layers result;
  const auto add_spot = [&](Layers::Spot spot) {
    result.layers.resize(std::max(result.layers.size(), spot.layer + 1));
    result.layers[spot.layer].push_back(result.spots.size());
    result.spots.push_back(spot);
    return result.spots.size() - 1;
  };
  const std::vector<std::size_t> layer = layer_numbers(chart);
  for (std::size_t node = 0; node < layer.size(); ++node) add_spot({layer[node], node});
  for (const FlowChart::Edge& edge : chart.edges) {
    const bool is_backward = layer[edge.from] > layer[edge.to];
    const std::size_t first = is_backward ? edge.to : edge.from;
    const std::size_t last = is_backward ? edge.from : edge.to;
    Layers::Route route{{first}, is_backward};
    for (std::size_t at = layer[first] + 1; at < layer[last]; ++at) {
      route.spots.push_back(add_spot({at}));
    }
    if (last != first) route.spots.push_back(last);
    result.routes.push_back(std::move(route));
    if (result.spots.size() > max_spots) return std::nullopt;
  }
  untangle(result);
  return result;
}

}  // namespace weir::report

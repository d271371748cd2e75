// A flame graph as plain elements, with the outermost call at the top. flame.js zooms it.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "report/page/markup.hpp"

namespace weir::report::page {
namespace {

/// Narrower frames could not be pointed at, and there are at most 1,000 of the others in a row.
constexpr double narrowest_frame = 0.001;
constexpr std::size_t deepest_frame = 128;

class FlameWriter {
 public:
  FlameWriter(std::string& out, const Flame& flame)
      : out_(out), flame_(flame), whole_(flame.frames().front()), callees_(flame.frames().size()) {
    for (std::size_t at = 1; at < flame.frames().size(); ++at) {
      const Flame::Frame& frame = flame.frames()[at];
      if (frame.weight >= narrowest_frame * whole_.weight) callees_[frame.parent].push_back(at);
      largest_change_ = std::max(largest_change_, std::abs(frame.weight - frame.earlier));
    }
  }

  void write(std::size_t at, double left, std::size_t depth) {
    const Flame::Frame& frame = flame_.frames()[at];
    out_ += fmt::format(
        "<button type=button class={} style=\"--x:{:.5f};--w:{:.5f};--row:{};--tint:{:.2f}\" "
        "title=\"{}: {}\">{}</button>\n",
        !flame_.shows_change()         ? "plain"
        : frame.weight > frame.earlier ? "more"
                                       : "less",
        left, frame.weight / whole_.weight, depth, tint_of(frame), escaped(frame.name),
        figures_of(frame), escaped(frame.name));
    rows_ = std::max(rows_, depth + 1);
    if (depth == deepest_frame) return;
    std::ranges::stable_sort(callees_[at], std::greater{},
                             [&](std::size_t callee) { return flame_.frames()[callee].weight; });
    for (const std::size_t callee : callees_[at]) {
      write(callee, left, depth + 1);
      left += flame_.frames()[callee].weight / whole_.weight;
    }
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }

 private:
  /// Without a change to show, it only tells neighbours apart.
  [[nodiscard]] double tint_of(const Flame::Frame& frame) const {
    if (!flame_.shows_change()) {
      return 0.35 + static_cast<double>(std::hash<std::string>{}(frame.name) % 8) / 16;
    }
    const double change = std::abs(frame.weight - frame.earlier);
    return largest_change_ > 0 ? std::min(change / largest_change_, 1.0) : 0;
  }

  [[nodiscard]] std::string figures_of(const Flame::Frame& frame) const {
    std::string share = fmt::format("{:.1f}%", 100 * frame.weight / whole_.weight);
    if (!flame_.unit) return share;
    const std::string earlier =
        flame_.shows_change() ? format(frame.earlier, *flame_.unit) + " → " : "";
    return fmt::format("{}{}, {}", earlier, format(frame.weight, *flame_.unit), share);
  }

  std::string& out_;
  const Flame& flame_;
  const Flame::Frame& whole_;
  std::vector<std::vector<std::size_t>> callees_;
  double largest_change_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace

void write_chart(std::string& out, const Flame& flame) {
  if (!std::isnormal(flame.frames().front().weight)) return;
  std::string frames;
  FlameWriter writer{frames, flame};
  writer.write(0, 0, 0);
  out += "<figure class=flame>";
  write_caption(out, flame.title, flame.caption);
  out += fmt::format(
      "<div style=\"--rows:{}\">\n{}</div><output>Choose a call to widen it, and the top row to go "
      "back.</output></figure>\n",
      writer.rows(), frames);
}

}  // namespace weir::report::page

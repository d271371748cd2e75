// oneTBB's parallel_pipeline, whose last filter is serial and does too much.

#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include <weir/pipeline_tbb.hpp>

int main() try {
  using Block = std::vector<double>;
  constexpr auto serial = tbb::filter_mode::serial_in_order;
  constexpr auto parallel = tbb::filter_mode::parallel;

  int left = 200;
  const auto read = [&](tbb::flow_control& control) {
    if (left-- == 0) control.stop();
    return Block(20'000, left);
  };
  const auto scale = [](Block block) {
    std::iota(block.begin(), block.end(), block.front());
    return block;
  };
  double total = 0;
  const auto add = [&](const Block& block) {
    for (const double value : block) total += std::cbrt(value);
  };

  weir::Pipeline pipeline{"blocks"};
  const weir::TbbFilters filters{pipeline, 8, {"read", "scale", "add"}};
  tbb::parallel_pipeline(filters.tokens(),
                         filters.make<void, Block>(serial, "read", read) &
                             filters.make<Block, Block>(parallel, "scale", scale) &
                             filters.make<Block, void>(serial, "add", add));
  std::printf("%g\n", total);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

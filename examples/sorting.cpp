// Benchmarks a sort and a search, and checks that each gives the right answer.

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include <weir/bench.hpp>

int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);
  std::mt19937 random;

  for (const int size : {100, 10'000}) {
    const auto numbers = [size] {
      std::vector<int> all(static_cast<std::size_t>(size));
      std::iota(all.begin(), all.end(), 0);
      return all;
    };
    suite.add(weir::bench("sort")
                  .parameter("size", size)
                  .setup(numbers)
                  .reset([&](auto& v) { std::shuffle(v.begin(), v.end(), random); })
                  .payload([](auto& v) { std::sort(v.begin(), v.end()); })
                  .check([](const auto& v) { return std::is_sorted(v.begin(), v.end()); })
                  .items(size));
    suite.add(weir::bench("find")
                  .parameter("size", size)
                  .setup(numbers)
                  .payload([](const auto& v) { return std::find(v.begin(), v.end(), 77); })
                  .check([](auto found) { return *found == 77; }));
  }
  return suite.run();
}

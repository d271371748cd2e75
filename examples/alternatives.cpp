// Is a binary search faster than a linear one? Compares the two at each size.

#include <algorithm>
#include <numeric>
#include <vector>

#include <weir/bench.hpp>

int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);

  for (const int size : {4, 1000}) {
    const auto numbers = [size] {
      std::vector<int> all(static_cast<std::size_t>(size));
      std::iota(all.begin(), all.end(), 0);
      return all;
    };
    const int wanted = size / 2;
    const auto add = [&](const char* name, auto search) {
      suite.add(weir::bench(name)
                    .parameter("size", size)
                    .setup(numbers)
                    .payload(search)
                    .check([wanted](auto found) { return *found == wanted; }));
    };
    add("linear", [wanted](const auto& v) { return std::find(v.begin(), v.end(), wanted); });
    add("binary", [wanted](const auto& v) { return std::lower_bound(v.begin(), v.end(), wanted); });
  }
  suite.compare("linear", "binary");
  return suite.run();
}

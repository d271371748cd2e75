// Thirteen kernels with a run-time switch for more work, so that the true ratio is known. An
// iteration calls its kernel as many times as the last three characters of the program's name say:
// "work101" does 1% more than "work100". compare.py builds it against each library.

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <map>

#include "../functions/kernels.hpp"

namespace {

using kernels::xorshift;

struct BinarySearch {
  static constexpr const char* name = "binary_search_1024";
  BinarySearch() { std::sort(numbers.begin(), numbers.end()); }
  std::ptrdiff_t operator()() {
    const auto wanted = static_cast<std::uint32_t>(xorshift(state));
    return std::lower_bound(numbers.begin(), numbers.end(), wanted) - numbers.begin();
  }
  std::vector<std::uint32_t> numbers = kernels::random_numbers(1024);
  std::uint64_t state = 1;
};

struct BuildTree {
  static constexpr const char* name = "build_tree_16";
  std::size_t operator()() {
    std::map<std::uint64_t, int> tree;
    for (int node = 0; node < 16; ++node) tree[xorshift(state)] = node;
    return tree.size();
  }
  std::uint64_t state = 1;
};

struct alignas(64) Line {
  std::size_t value = 1;
};

/// Reads a word from each of the next 256 cache lines.
template <std::size_t bytes>
struct Scan {
  std::size_t operator()() {
    std::size_t sum = 0;
    for (std::size_t line = 0; line < 256; ++line) sum += lines[at + line].value;
    at = (at + 256) % lines.size();
    return sum;
  }
  std::vector<Line> lines = std::vector<Line>(bytes / sizeof(Line));
  std::size_t at = 0;
};

struct ScanSmall : Scan<std::size_t{256} << 10U> {
  static constexpr const char* name = "scan_256KiB";
};

struct ScanLarge : Scan<std::size_t{32} << 20U> {
  static constexpr const char* name = "scan_32MiB";
};

struct Chase {
  static constexpr const char* name = "chase_8MiB";
  Chase() {
    for (std::size_t index = 0; index < lines.size(); ++index) lines[index].value = index;
    std::uint64_t state = 1;
    for (std::size_t index = lines.size() - 1; index > 0; --index) {
      std::swap(lines[index], lines[xorshift(state) % index]);
    }
  }
  std::size_t operator()() {
    for (int step = 0; step < 4; ++step) at = lines[at].value;
    return at;
  }
  std::vector<Line> lines = std::vector<Line>((std::size_t{8} << 20U) / sizeof(Line));
  std::size_t at = 0;
};

template <class Kernel>
void add(const std::string& group, int calls) {
  benchmark::RegisterBenchmark(group + '/' + Kernel::name, [calls](benchmark::State& state) {
    Kernel kernel;
    for (auto _ : state) {
      for (int call = 0; call < calls; ++call) {
        auto result = kernel();
        benchmark::DoNotOptimize(result);
      }
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string program = argv[0];
  const int calls = std::stoi(program.substr(program.size() - 3));
  add<kernels::SquareRoots>("compute", calls);
  add<kernels::HashBytes>("compute", calls);
  add<kernels::FormatNumber>("compute", calls);
  add<kernels::Copy>("compute", calls);
  add<kernels::HashLookups>("branches", calls);
  add<kernels::RandomBranches>("branches", calls);
  add<BinarySearch>("branches", calls);
  add<kernels::Allocate>("allocation", calls);
  add<kernels::GrowVector>("allocation", calls);
  add<BuildTree>("allocation", calls);
  add<ScanSmall>("memory", calls);
  add<Chase>("memory", calls);
  add<ScanLarge>("memory", calls);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}

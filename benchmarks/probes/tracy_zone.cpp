// Prints the nanoseconds that an empty Tracy zone takes with no viewer. probes.py builds it.

#include <chrono>
#include <cstdio>

#include <tracy/Tracy.hpp>

namespace {

[[gnu::noinline]] double time_zones(int count) {
  const auto start = std::chrono::steady_clock::now();
  for (int zone = 0; zone < count; ++zone) {
    ZoneScoped;
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / count;
}

}  // namespace

int main() {
  time_zones(50'000);
  std::printf("%f\n", time_zones(500'000));
}

// Does what `weir fleet --pattern ring --rate 20M --seconds 0.2` does. Start it with mpirun.

#include <cstdio>

#include <weir/fleet.hpp>
#include <weir/report.hpp>

int main() try {
  weir::Fleet fleet;
  weir::FleetOptions options;
  options.pattern = weir::Pattern::ring;
  options.rate = weir::BitRate{20e6};
  options.seconds = weir::Seconds{0.2};

  const weir::FleetResult found = fleet.measure(options);
  if (fleet.rank() == 0) std::fputs(weir::to_console(found.result).c_str(), stdout);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

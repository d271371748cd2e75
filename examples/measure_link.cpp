// Does what `weir throughput --transport udp --size 1472 --rate 100M --seconds 0.5` does.

#include <cstdio>

#include <weir/link.hpp>
#include <weir/report.hpp>

int main() try {
  weir::LinkOptions options;
  options.transport = "udp";
  options.size = 1472;
  options.rate = weir::BitRate{100e6};
  options.seconds = weir::Seconds{0.5};

  const weir::Result result = weir::measure_throughput(options);
  std::fputs(weir::to_console(result).c_str(), stdout);
  return result.runs.front().metrics.number("received_packets") > 0.0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

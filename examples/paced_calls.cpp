// Your own benchmark on Weir's pacer and histogram: calls a function 10,000 times a second, and
// times each call from when it was due, so that one slow call shows in all those that it held up.

#include <unistd.h>

#include <cstdio>

#include <weir/histogram.hpp>
#include <weir/pacer.hpp>

int main() {
  const weir::Clock& clock = weir::Clock::get();
  weir::Histogram histogram;
  weir::Waiter waiter;
  weir::Pacer pacer({.rate = {10'000}}, clock.now());

  while (pacer.sent() < 2'000) {
    const weir::Instant now = waiter.wait_until(pacer.next_departure());
    if (access("/", F_OK) != 0) return 1;  // The call under test.
    histogram.record((clock.now() - pacer.scheduled(pacer.sent())).count);
    pacer.record_sent(1, now);
  }

  for (const double percent : {50.0, 99.0, 100.0}) {
    const weir::Seconds time = clock.seconds({histogram.percentile(percent)});
    std::printf("p%g: %s\n", percent, weir::to_string(time).c_str());
  }
}

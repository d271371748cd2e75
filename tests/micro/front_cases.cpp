// Cases for tests/system/test_functions.py. Each says on stderr what was called, and how often.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <thread>

#include <weir/bench.hpp>

namespace {

using namespace std::chrono_literals;

std::uint64_t calls = 0;

void say(const char* what, std::uint64_t count = 0) {
  std::fprintf(stderr, "%s %llu\n", what, static_cast<unsigned long long>(count));
}

auto counted(const char* name) {
  return weir::bench(name)
      .setup([] {
        say("setup");
        return std::make_unique<int>(42);
      })
      .payload([](const auto& state) {
        ++calls;
        return *state;
      })
      .teardown([](const auto&) { say("teardown", calls); });
}

void add_waiting_cases(weir::Suite& suite) {
  const auto nap = [] { std::this_thread::sleep_for(1ms); };
  suite.add(weir::bench("sleeps").payload(nap).skip_check().iterations(20));
  suite.add(weir::bench("sleeping_reset").reset(nap).payload([] { ++calls; }).skip_check());
  suite.add(weir::bench("sleeps_with_reset").reset([] {}).payload(nap).skip_check().iterations(20));
}

}  // namespace

int main(int argc, char** argv) try {
  weir::Suite suite(argc, argv);
  if (std::getenv("HOOKS") != nullptr) {
    suite.before_loop([](std::string_view, std::uint64_t iterations) {
      say("before", iterations);
      calls = 0;
    });
    suite.after_loop([](std::string_view, std::uint64_t iterations) {
      say("after", iterations);
      say("between", calls);
    });
  }

  const auto is_right = [](int result, const auto& state) { return result == *state; };
  suite.add(counted("sampled").check(is_right));
  suite.add(counted("checked")
                .check(is_right)
                .iterations(1000)
                .items(3)
                .parameter("kind", "a")
                .parameter("n", 2));
  suite.add(counted("unchecked").skip_check().iterations(1000));
  const auto count = [] { ++calls; };
  const auto append = [] { std::ofstream("results.csv", std::ios::app) << calls << '\n'; };
  suite.add(weir::bench("appends").payload(count).teardown(append).skip_check());
  suite.add(weir::bench("appends_once").payload(count).teardown(append).skip_check().iterations(5));
  suite.add(weir::bench("writes_in_loop")
                .payload([] { return write(STDERR_FILENO, "", 0); })
                .skip_check());
  auto timed = counted("timed").skip_check();
  timed.min_time(50ms);
  suite.add(timed);
  suite.add(counted("wrong").check([](int result) { return result == 41; }));
  suite.add(counted("throws").reset([](auto&) { throw std::runtime_error("boom"); }).skip_check());
  suite.add(weir::bench("fresh_input")
                .setup([] { return std::array<int, 64>{}; })
                .reset([](auto& numbers) {
                  std::ranges::generate(numbers, [next = 64]() mutable { return --next; });
                })
                .payload([](auto& numbers) {
                  if (numbers.front() == 0) throw std::logic_error("already sorted");
                  std::ranges::sort(numbers);
                })
                .check([](const auto& numbers) { return std::ranges::is_sorted(numbers); }));
  suite.add(weir::bench("varying_work")
                .payload([](weir::Work& work) {
                  work = {++calls % 2 * 10, 100};
                })
                .skip_check()
                .iterations(1000));
  suite.add(weir::bench("folded").payload([] { return 6 * 7; }).skip_check());
  suite.add(
      weir::bench("not_folded")
          .setup([] { return 12345.678; })
          .payload([](double x) { return 1 / (1 + 1 / (2 + 1 / (3 + 1 / (4 + 1 / (5 + 1 / x))))); })
          .skip_check());
  add_waiting_cases(suite);
  return suite.run();
} catch (const std::exception&) {
  return 3;
}

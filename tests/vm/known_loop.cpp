// Runs inside pmu-vm.sh: measures loops of known length with the real engine and counters, and
// prints what they say as lines of "SUBJECT KEY VALUE". test_pmu_vm.py builds it and judges them.

#include <linux/perf_event.h>
#include <sys/wait.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <thread>

#include "micro/counters/choice.hpp"
#include "micro/counters/event_groups.hpp"
#include "micro/engine/measurement.hpp"

/// Debian has no libpfm4 for a cross compiler.
std::optional<weir::micro::PerfEvent> weir::micro::find_libpfm_event(const std::string& /*name*/) {
  return std::nullopt;
}

namespace {

using namespace weir;
using namespace weir::micro;

/// With the two of the loop itself, an iteration has `length` instructions.
template <int length>
[[gnu::noinline]] void repeat(Stopwatch& /*watch*/, std::uint64_t count) {
  asm volatile("1: .rept %c1; nop; .endr; subs %0, %0, 1; b.ne 1b"
               : "+r"(count)
               : "i"(length - 2)
               : "cc");
}

/// Has 500 instructions that are timed, after 3000 that are not.
void repeat_with_pauses(Stopwatch& watch, std::uint64_t count) {
  for (; count > 0; --count) {
    watch.pause();
    asm volatile(".rept 3000; nop; .endr");
    watch.resume();
    asm volatile(".rept 500; nop; .endr");
  }
}

void measure(const std::string& subject, void (*loop)(Stopwatch&, std::uint64_t),
             const std::vector<std::string>& events = {}, const Goal& goal = {}) {
  CaseMeasurement measurement({}, goal, {}, make_counting_meter(events));
  while (const std::uint64_t count = measurement.next()) loop(measurement.stopwatch(), count);
  const Run run = measurement.finish();
  for (const auto& [key, value] : run.metrics.values()) {
    std::printf("%s %s %.12g\n", subject.c_str(), key.c_str(), run.metrics.number(key).value());
  }
  for (const auto& [key, reason] : run.metrics.absent()) {
    std::printf("%s %s \"%s\"\n", subject.c_str(), key.c_str(), reason.c_str());
  }
  std::printf("%s groups %zu\n", subject.c_str(), open_events(events).groups.size());
}

/// Event 8 is "instruction retired": r8, r08, r008 and so on each need a counter for it.
std::vector<std::string> raw_events(std::size_t count) {
  std::vector<std::string> names;
  while (names.size() < count) names.push_back("r" + std::string(names.size(), '0') + "8");
  return names;
}

/// Takes a counter away, as the NMI watchdog does.
Descriptor pin_a_counter() {
  perf_event_attr event{.type = PERF_TYPE_RAW, .size = sizeof event, .config = 8};
  event.pinned = 1;
  return Descriptor{
      static_cast<int>(checked(syscall(SYS_perf_event_open, &event, -1, 0, -1, 0), "pinning"))};
}

/// In a process of its own, which opens its events afresh.
template <class Work>
void as_user(uid_t user, int paranoid, Work work) {
  std::ofstream("/proc/sys/kernel/perf_event_paranoid") << paranoid;
  std::fflush(stdout);
  if (fork() == 0) {
    checked(setuid(user), "setuid");
    work();
    std::exit(0);
  }
  wait(nullptr);
}

void compare_clocks() {
  const Clock& clock = Clock::get();
  const auto kernel_began = std::chrono::steady_clock::now();
  const Instant began = clock.now();
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  const Seconds ours = clock.seconds(clock.now() - began);
  std::printf("clock ratio %.9f\nclock source \"%s\"\n",
              ours / (std::chrono::steady_clock::now() - kernel_began), clock.source().data());
}

}  // namespace

int main() {
  constexpr uid_t nobody = 65534;
  compare_clocks();
  for (const uid_t user : {uid_t{0}, nobody}) {
    as_user(user, 2, [name = std::string{user == 0 ? "root" : "user"}] {
      measure(name + "/short", repeat<7>);
      measure(name + "/long", repeat<1000>, {"instructions:k", "cpu-migrations"});
      measure(name + "/fixed", repeat<1000>, {}, {.iterations = 2000});
      measure(name + "/many", repeat<1000>, raw_events(14));
      measure(name + "/paused", repeat_with_pauses, raw_events(14));
      measure(name + "/once", repeat<1000>, raw_events(14), {.iterations = 1});
    });
  }
  as_user(nobody, 3, [] { measure("forbidden", repeat<1000>); });

  std::vector<Descriptor> pinned;
  pinned.push_back(pin_a_counter());
  as_user(nobody, 2, [] { measure("watchdog", repeat<1000>, raw_events(14)); });
  while (pinned.size() < 6) pinned.push_back(pin_a_counter());
  as_user(nobody, 2, [] { measure("taken", repeat<1000>); });
}

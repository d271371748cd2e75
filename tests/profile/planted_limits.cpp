// Programs whose limits are known, for system/test_profile.py. The argument chooses one.

#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <mutex>
#include <semaphore>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

volatile unsigned long sink = 0;
std::atomic<bool> is_done = false;

double cpu_milliseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
}

template <unsigned long factor>
[[gnu::always_inline]] inline void compute(double milliseconds) {
  for (const double end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;) {
    for (int turn = 0; turn < 20'000; ++turn) sink = sink * factor + 1;
  }
}

[[gnu::noinline]] void crunch() { compute<3>(10); }
[[gnu::noinline]] void churn() { compute<5>(0.2); }
[[gnu::noinline]] void commit() { std::this_thread::sleep_for(15ms); }
[[gnu::noinline]] void fetch() { std::this_thread::sleep_for(3ms); }

std::jthread named(const char* name, std::function<void()> body) {
  return std::jthread{[name, work = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    work();
  }};
}

/// The reader fetches, and hands each item to the writer.
void two_stages(void (*write)(), int items) {
  std::counting_semaphore<> room{2};
  std::counting_semaphore<> ready{0};
  const std::jthread reader = named("reader", [&] {
    for (int item = 0; item < items; ++item, ready.release()) room.acquire(), fetch();
  });
  const std::jthread writer = named("writer", [&] {
    for (int item = 0; item < items; ++item, room.release()) ready.acquire(), write();
  });
}

void beside_a_decoy() {
  const std::jthread decoy = named("decoy", [] {
    while (!is_done) churn();
  });
  two_stages(commit, 25);
  is_done = true;
}

void under_a_lock() {
  std::mutex journal;
  std::vector<std::jthread> workers;
  for (const char* name : {"worker-1", "worker-2", "worker-3"}) {
    workers.push_back(named(name, [&] {
      for (int item = 0; item < 8; ++item) {
        fetch();
        const std::lock_guard held{journal};
        commit();
      }
    }));
  }
}

void in_turns() {
  std::array<std::binary_semaphore, 2> turns{std::binary_semaphore{1}, std::binary_semaphore{0}};
  const auto play = [&](std::size_t own) {
    return named("player", [&turns, own] {
      for (int round = 0; round < 2000; ++round, turns.at(1 - own).release()) {
        turns.at(own).acquire();
        churn();
      }
    });
  };
  const std::array players{play(0), play(1)};
}

void on_one_core() {
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
  std::vector<std::jthread> workers;
  for (int worker = 0; worker < 3; ++worker) {
    workers.push_back(named("worker", [] {
      for (int item = 0; item < 8; ++item) crunch();
    }));
  }
}

void in_two_phases() {
  for (void (*step)() : {commit, crunch}) {
    if (fork() == 0) {
      pthread_setname_np(pthread_self(), step == commit ? "first" : "second");
      for (int item = 0; item < 15; ++item) step();
      _exit(0);
    }
    wait(nullptr);
  }
}

/// It prints a line for each item, so that a test can see that it goes on.
void for_a_minute() {
  two_stages(
      [] {
        commit();
        std::puts("item");
        std::fflush(stdout);
      },
      4000);
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> programs{{"cpu", [] { two_stages(crunch, 30); }},
                                                   {"decoy", beside_a_decoy},
                                                   {"lock", under_a_lock},
                                                   {"turns", in_turns},
                                                   {"cores", on_one_core},
                                                   {"phases", in_two_phases},
                                                   {"server", for_a_minute}};
  if (count != 2 || !programs.contains(words[1])) return 2;
  programs.at(words[1])();
}

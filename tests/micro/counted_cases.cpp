// Cases whose counts are known, for tests/system/test_counters.py.

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <new>
#include <random>
#include <thread>

#include <weir/bench.hpp>

// Under these names a profile shows where the time went.
#define SPINNER(name)                                                                  \
  extern "C" [[gnu::noinline]] void name(long turns) {                                 \
    for (; turns > 0; --turns) asm volatile("" : : "r"(turns), "r"(#name) : "memory"); \
  }
SPINNER(spin_in_setup)
SPINNER(spin_in_payload)

namespace {

template <class T>
T* kept(T* memory) {
  weir::keep(memory);
  return memory;
}

/// 8 allocations, of 800 bytes in all.
void use_malloc_family() {
  void* memory = kept(std::malloc(50));
  memory = kept(std::realloc(memory, 150));
  std::free(kept(reallocarray(memory, 10, 10)));
  std::free(kept(std::calloc(4, 25)));
  std::free(kept(std::aligned_alloc(64, 128)));
  std::free(kept(memalign(64, 128)));
  if (posix_memalign(&memory, 64, 140) == 0) std::free(kept(memory));
  std::free(kept(strdup(kept("abc"))));
}

/// 8 allocations, of 64 bytes each.
void use_every_new() {
  constexpr std::align_val_t aligned{64};
  operator delete(kept(operator new(64)));
  operator delete[](kept(operator new[](64)));
  operator delete(kept(operator new(64, std::nothrow)));
  operator delete[](kept(operator new[](64, std::nothrow)));
  operator delete(kept(operator new(64, aligned)), aligned);
  operator delete[](kept(operator new[](64, aligned)), aligned);
  operator delete(kept(operator new(64, aligned, std::nothrow)), aligned);
  operator delete[](kept(operator new[](64, aligned, std::nothrow)), aligned);
}

void new_long() { delete kept(new long); }

void touch_pages(std::size_t count) {
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* pages = static_cast<char*>(
      mmap(nullptr, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (std::size_t index = 0; index < count; ++index) *kept(pages + index * page) = 1;
  munmap(kept(pages), count * page);
}

}  // namespace

int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);
  const auto add = [&](const char* name, auto payload) {
    suite.add(weir::bench(name).payload(payload).check([] { return true; }));
  };
  add("nothing", [] { spin_in_payload(100); });
  add("new", new_long);
  add("malloc_family", use_malloc_family);
  add("every_new", use_every_new);
  add("one_in_four", [chance = std::minstd_rand{}]() mutable {
    if (chance() % 4 == 0) new_long();
  });
  add("faults", [] { touch_pages(3); });
  add("sleeps", [] { usleep(200); });
  add("thread", [] { std::thread(new_long).join(); });
  add("crash", [calls = 0]() mutable {
    if (++calls == 5) std::raise(SIGKILL);
  });
  suite.add(weir::bench("paused")
                .reset([] {
                  use_malloc_family();
                  touch_pages(2);
                })
                .payload(new_long)
                .check([] { return true; }));
  suite.add(weir::bench("profiled")
                .setup([] {
                  spin_in_setup(200'000'000);
                  touch_pages(400);
                })
                .payload([] { spin_in_payload(10'000); })
                .teardown([] { spin_in_setup(200'000'000); })
                .skip_check());
  return suite.run();
}

#include "micro/counters/allocations.hpp"

#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <optional>

#include "micro/counters/detours.hpp"

namespace weir::micro::allocations {

// Null without a sanitiser.
[[gnu::weak]] int install_hooks(void (*)(const void*, std::size_t), void (*)(const void*)) asm(
    "__sanitizer_install_malloc_and_free_hooks");
[[gnu::weak]] std::size_t allocated_size(const void*) asm("__sanitizer_get_allocated_size");

namespace {

struct ThreadState {
  HeapTotals totals;
  bool watches = false;
  /// In a counted call, whose own calls are part of it: operator new calls malloc.
  bool inside = false;
};

// In any other model, a thread's first access can itself allocate.
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState thread;
std::atomic<bool> other_threads{false};

void count(std::size_t bytes) {
  if (thread.watches) {
    ++thread.totals.calls;
    thread.totals.bytes += bytes;
  } else if (!other_threads.load(std::memory_order_relaxed)) {
    other_threads.store(true, std::memory_order_relaxed);
  }
}

/// Every allocation function takes up to three words and returns one, and both ABIs pass those in
/// the same registers whatever their types, so one signature serves for all.
using Register = std::size_t;
using Function = Register (*)(Register, Register, Register);

/// Which arguments multiply to the size, as bits.
enum Size { first = 1, second = 2, third = 4 };

struct Allocator {
  const char* symbol;
  int size;
  /// With a pointer and no size, it only frees.
  bool resizes = false;
};

constexpr auto allocators = std::to_array<Allocator>({
    {"malloc", first},
    {"calloc", first | second},
    {"realloc", second, true},
    {"reallocarray", second | third, true},
    {"posix_memalign", third},
    {"aligned_alloc", second},
    {"memalign", second},
    {"valloc", first},
    {"pvalloc", first},
    {"_Znwm", first},
    {"_Znam", first},
    {"_ZnwmRKSt9nothrow_t", first},
    {"_ZnamRKSt9nothrow_t", first},
    {"_ZnwmSt11align_val_t", first},
    {"_ZnamSt11align_val_t", first},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", first},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", first},
});

std::array<Function, allocators.size()> originals;

template <std::size_t index>
Register counted(Register a, Register b, Register c) {
  constexpr Allocator allocator = allocators[index];
  if (thread.inside) return originals[index](a, b, c);
  const Register bytes = (allocator.size & first ? a : 1) * (allocator.size & second ? b : 1) *
                         (allocator.size & third ? c : 1);
  if (!allocator.resizes || bytes > 0 || a == 0) count(bytes);
  struct Inside {
    Inside() { thread.inside = true; }
    ~Inside() { thread.inside = false; }
  } const inside;
  return originals[index](a, b, c);
}

template <std::size_t... index>
std::vector<Detours::Route> make_routes(std::index_sequence<index...> /*indexes*/) {
  std::vector<Detours::Route> routes{{allocators[index].symbol,
                                      find_definition(allocators[index].symbol).address,
                                      reinterpret_cast<void*>(&counted<index>)}...};
  originals = {reinterpret_cast<Function>(routes[index].original)...};
  std::erase_if(routes, [](const Detours::Route& route) { return route.original == nullptr; });
  return routes;
}

/// A sanitiser's allocator may be linked into the program, but it calls back by itself.
bool ask_sanitiser() {
  // UBSan has the first function too, but no allocator.
  return install_hooks != nullptr && allocated_size != nullptr &&
         install_hooks([](const void*, std::size_t bytes) { count(bytes); }, [](const void*) {}) !=
             0;
}

/// Whether the calls that a program makes of its own operator new end in the malloc family.
bool new_is_seen(Function direct) {
  const std::uint64_t before = totals().calls;
  constexpr int tries = 4;
  for (int attempt = 0; attempt < tries; ++attempt) {
    ::operator delete(reinterpret_cast<void*>(direct(16, 0, 0)));
  }
  return totals().calls == before + tries;
}

/// GCC 12's ThreadSanitizer does not call back for these.
bool aligned_is_seen() {
  const std::uint64_t before = totals().calls;
  void* volatile memory = std::aligned_alloc(64, 64);
  std::free(memory);
  asm volatile("" : : : "memory");  // Compilers assume that allocating changes nothing else.
  return totals().calls > before;
}

class HeapWatchers {
 public:
  HeapWatchers() {
    const Definition malloc = find_definition("malloc");
    const bool sanitised = ask_sanitiser();
    if (malloc.address == nullptr) {
      obstacle = "the program is linked statically";
    } else if (malloc.in_program && !sanitised) {
      obstacle = "the allocator is linked into the program; link it as a shared library";
    } else {
      if (!sanitised) detours_.emplace(make_routes(std::make_index_sequence<allocators.size()>{}));
      const Definition operator_new = find_definition("_Znwm");
      if (!watch(true)) {
        obstacle = "the system forbids rewriting the program's links to its allocator";
      } else if (sanitised && !aligned_is_seen()) {
        obstacle = "this sanitiser does not report every allocation";
      } else if (operator_new.in_program &&
                 !new_is_seen(reinterpret_cast<Function>(operator_new.address))) {
        obstacle = "the program's own operator new does not call malloc each time";
      }
      watch(false);
    }
  }

  bool watch(bool on) {
    const std::scoped_lock lock(mutex_);
    count_ += static_cast<int>(on) - static_cast<int>(thread.watches);
    thread.watches = on;
    return !detours_ || detours_->turn(count_ > 0);
  }

  void seal() {
    const std::scoped_lock lock(mutex_);
    if (detours_) detours_->seal();
  }

  std::string obstacle;

 private:
  std::mutex mutex_;
  std::optional<Detours> detours_;
  int count_ = 0;
};

HeapWatchers& watchers() {
  // Never destroyed, as a static object may own a meter.
  static HeapWatchers& all = *new HeapWatchers;
  return all;
}

}  // namespace

const std::string& obstacle() { return watchers().obstacle; }

void watch(bool on) {
  if (on || thread.watches) watchers().watch(on);
}

void seal() { watchers().seal(); }

HeapTotals totals() { return thread.totals; }

bool take_other_threads() {
  return other_threads.load(std::memory_order_relaxed) && other_threads.exchange(false);
}

}  // namespace weir::micro::allocations

/// Cores: which ones this process may use, pinning to one, and the time spent on them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/clock.hpp>

namespace weir::host {

/// Reads the kernel's notation, "0,2,4-7". Throws InputError.
std::vector<int> parse_cpus(std::string_view text);

/// The cores that the calling thread may run on, best first for pinning: one thread of each
/// physical core before any SMT sibling, a package at a time, and core 0, which takes most
/// interrupts, last in its package.
std::vector<int> usable_cpus();

/// As many, or what a CPU quota allows if that is less.
double usable_cores();

/// Throws InputError if the core does not exist or is forbidden.
void pin_this_thread(int cpu);

/// Keeps the calling thread on those cores while it lasts, if the kernel allows that.
class Pinned {
 public:
  explicit Pinned(int cpu) : Pinned(std::vector{cpu}) {}
  explicit Pinned(const std::vector<int>& cpus);
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned();

 private:
  std::vector<unsigned long> before_;
};

/// User and system time of the calling thread. A read costs up to a microsecond.
Seconds thread_cpu_time();
Seconds process_cpu_time();

/// The same for all processes under one running kernel, whatever their namespaces; empty if
/// unknown.
std::string machine_id();

}  // namespace weir::host

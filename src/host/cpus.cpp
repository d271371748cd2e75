#include "host/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <tuple>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "host/cpu_quota.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

/// The most that a kernel can be built for; cpu_set_t alone holds 1024.
constexpr int max_cpus = 8192;
using CpuSet = std::array<cpu_set_t, max_cpus / CPU_SETSIZE>;

auto pinning_order(int cpu) {
  const auto topology = [cpu](std::string_view file) {
    return read_kernel_file(fmt::format("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, file));
  };
  const std::vector<int> siblings =
      parse_cpus(topology("thread_siblings_list").value_or(std::to_string(cpu)));
  const auto rank = std::ranges::find(siblings, cpu) - siblings.begin();
  return std::tuple{rank, topology("physical_package_id"), siblings.front() == 0, cpu};
}

bool try_to_pin(const std::vector<int>& cpus) {
  CpuSet set{};
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof set, set.data());
  return sched_setaffinity(0, sizeof set, set.data()) == 0;
}

Seconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace

std::vector<int> parse_cpus(std::string_view text) {
  const auto number = [](std::string_view part) {
    return parse_number<int>(trimmed(part)).value_or(-1);
  };
  std::vector<int> cpus;
  for (std::size_t from = 0; from <= text.size();) {
    const std::string_view range = text.substr(from, text.find(',', from) - from);
    const std::size_t dash = range.find('-');
    const int first = number(range.substr(0, dash));
    const int last = dash == std::string_view::npos ? first : number(range.substr(dash + 1));
    if (first < 0 || last < first || last >= max_cpus || cpus.size() >= max_cpus) {
      throw InputError(fmt::format("\"{}\" is not a list of cores; try 2 or 0,2,4-7", text));
    }
    for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
    from += range.size() + 1;
  }
  return cpus;
}

std::vector<int> usable_cpus() {
  CpuSet set{};
  checked(sched_getaffinity(0, sizeof set, set.data()), "cannot read the allowed cores");
  std::vector<decltype(pinning_order(0))> ranked;
  for (int cpu = 0; cpu < max_cpus; ++cpu) {
    if (CPU_ISSET_S(static_cast<std::size_t>(cpu), sizeof set, set.data())) {
      ranked.push_back(pinning_order(cpu));
    }
  }
  std::ranges::sort(ranked);
  std::vector<int> cpus(ranked.size());
  std::ranges::transform(ranked, cpus.begin(), [](const auto& key) { return std::get<3>(key); });
  return cpus;
}

double usable_cores() {
  const auto cores = static_cast<double>(usable_cpus().size());
  return std::min(cores, CpuQuota{}.cores().value_or(cores));
}

void pin_this_thread(int cpu) {
  if (!try_to_pin({cpu})) {
    throw InputError(fmt::format(
        "cannot pin to core {}: it does not exist, or this process may not use it", cpu));
  }
}

Pinned::Pinned(const std::vector<int>& cpus) : before_(sizeof(CpuSet) / sizeof(unsigned long)) {
  if (sched_getaffinity(0, sizeof(CpuSet), reinterpret_cast<cpu_set_t*>(before_.data())) == 0) {
    try_to_pin(cpus);
  }
}

Pinned::~Pinned() {
  sched_setaffinity(0, sizeof(CpuSet), reinterpret_cast<cpu_set_t*>(before_.data()));
}

Seconds thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

Seconds process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

std::string machine_id() {
  return read_kernel_file("/proc/sys/kernel/random/boot_id").value_or("");
}

}  // namespace weir::host

#include "watch/events/perf_events.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <array>
#include <bit>
#include <ctime>

#include "host/kernel_file.hpp"
#include "watch/stacks/machine_code.hpp"

namespace weir::watch {
namespace {

constexpr std::size_t kibibyte = 1024;
/// A ring of stacks holds a tenth of a second of waits at 10,000 a second. An ordinary user may
/// lock half a megabyte a core and a little more, and gets smaller ones.
constexpr std::size_t largest_ring = 8192 * kibibyte;
constexpr std::size_t smallest_ring = 256 * kibibyte;
constexpr std::size_t all_rings = 128 * kibibyte * kibibyte;
/// Deeper frames are cut off. A wait's copy is smaller, as it delays the thread that runs next.
constexpr std::uint32_t running_stack_bytes = 16 * kibibyte;
constexpr std::uint32_t waiting_stack_bytes = 4 * kibibyte;
constexpr int any_thread = -1;
/// PERF_FORMAT_LOST, which older headers lack.
constexpr std::uint64_t read_losses = 1U << 4U;

perf_event_attr event_of(const EventChoice& choice, std::uint32_t type, std::uint64_t config) {
  perf_event_attr event{.type = type, .size = sizeof event, .config = config};
  event.sample_period = 1;
  event.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW |
                      PERF_SAMPLE_REGS_USER;
  event.sample_regs_user = register_places().mask;
  event.inherit = event.sample_id_all = event.use_clockid = event.exclude_hv = true;
  event.clockid = CLOCK_MONOTONIC;
  event.exclude_kernel = !choice.samples_kernel;
  // Nobody sleeps on a ring, so the kernel need not interrupt a core to wake them.
  event.watermark = true;
  event.wakeup_watermark = largest_ring;
  return event;
}

perf_event_attr with_stack(perf_event_attr event, std::uint32_t bytes) {
  event.sample_type |= PERF_SAMPLE_STACK_USER;
  event.sample_stack_user = bytes;
  return event;
}

perf_event_attr schedule_event(const EventChoice& choice) {
  perf_event_attr event = event_of(choice, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  event.mmap = event.comm = event.comm_exec = event.task = true;
  event.context_switch = choice.switches;
  return event;
}

std::vector<int> online_cores() {
  std::vector<int> cores =
      host::core_list(host::read_kernel_file("/sys/devices/system/cpu/online").value_or(""));
  if (!cores.empty()) return cores;
  for (int core = 0; core < sysconf(_SC_NPROCESSORS_CONF); ++core) cores.push_back(core);
  return cores;
}

void or_throw(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
}

}  // namespace

const RegisterPlaces& register_places() {
  // x0, x29, x30, sp and pc; or di, bp, sp and ip. They come in the order of their bits.
  static constexpr RegisterPlaces arm{1U | std::uint64_t{0xF} << 29U, 5, 0, 1, 3, 4, 2};
  static constexpr RegisterPlaces x86{0xFU << 5U, 4, 0, 1, 2, 3, std::nullopt};
  return is_arm ? arm : x86;
}

PerfEvents::PerfEvents(const EventChoice& choice, std::span<const int> threads) {
  const std::size_t share = std::bit_floor(all_rings / std::max(online_cores().size(), 1UL));
  for (std::size_t size = std::clamp(share, smallest_ring, largest_ring);; size /= 2) {
    try {
      open_all(choice, threads, size);
      return;
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOMEM || size == smallest_ring) throw;
      rings_.clear();
      events_.clear();
      samplers_ = {};
    }
  }
}

int PerfEvents::open(const perf_event_attr& wanted, int thread, int core) {
  perf_event_attr attributes = wanted;
  // On this thread they stay off. Its children inherit them, and turn them on with their exec.
  attributes.enable_on_exec = thread == 0 && !attributes.disabled;
  attributes.disabled = thread != any_thread;
  attributes.read_format = counts_losses_ ? read_losses : 0;
  const auto event = static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, thread, core, -1, PERF_FLAG_FD_CLOEXEC));
  if (event < 0 && errno == EINVAL && std::exchange(counts_losses_, false)) {
    return open(wanted, thread, core);
  }
  or_throw(event);
  return events_.emplace_back(event).get();
}

void PerfEvents::open_all(const EventChoice& choice, std::span<const int> threads,
                          std::size_t ring_size) {
  static constexpr std::array caller{0};
  perf_event_attr sampler =
      with_stack(event_of(choice, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK),
                 std::min(running_stack_bytes, static_cast<std::uint32_t>(ring_size / 64)));
  sampler.sample_period = static_cast<std::uint64_t>(choice.sample_period);
  perf_event_attr sparse_sampler = sampler;
  sparse_sampler.sample_period *= sparse_sample_periods;
  sparse_sampler.disabled = true;
  for (const int core : online_cores()) {
    const std::size_t first = rings_.size();
    const auto connect = [&](int event, std::size_t ring, std::size_t size) {
      if (ring == rings_.size()) return void(rings_.emplace_back(event, size));
      or_throw(ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, rings_[ring].event()));
    };
    for (const int thread : threads.empty() ? std::span<const int>{caller} : threads) {
      try {
        connect(open(schedule_event(choice), thread, core), first, ring_size / 4);
        connect(samplers_[0].emplace_back(open(sampler, thread, core)), first + 1, ring_size);
        connect(samplers_[1].emplace_back(open(sparse_sampler, thread, core)), first + 1, 0);
        if (!choice.tracepoints) continue;
        const auto waits = event_of(choice, PERF_TYPE_TRACEPOINT, choice.tracepoints->switching);
        const int event = open(with_stack(waits, waiting_stack_bytes), thread, core);
        // Asleep, interruptibly or not; and not merely preempted.
        or_throw(ioctl(event, PERF_EVENT_IOC_SET_FILTER, "prev_state & 3"));
        connect(event, first + 1, ring_size);
      } catch (const std::system_error& error) {
        if (error.code().value() != ESRCH) throw;
      }
    }
    if (rings_.size() != first + 2) throw std::system_error(ESRCH, std::generic_category());
    if (!choice.tracepoints) continue;
    // A thread's own event would miss what a timer, a device or another program does to it.
    const auto wakeups = event_of(choice, PERF_TYPE_TRACEPOINT, choice.tracepoints->waking);
    connect(open(wakeups, any_thread, core), first, 0);
  }
  if (threads.empty()) return;
  for (const Descriptor& event : events_) or_throw(ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0));
  sample_sparsely(false);
}

void PerfEvents::sample_sparsely(bool is_sparse) {
  for (const int event : samplers_.at(is_sparse ? 0 : 1)) ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
  for (const int event : samplers_.at(is_sparse ? 1 : 0)) ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
}

void PerfEvents::stop() {
  for (const Descriptor& event : events_) ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
}

std::optional<std::uint64_t> PerfEvents::lost() const {
  if (!counts_losses_) return std::nullopt;
  std::uint64_t total = 0;
  for (const Descriptor& event : events_) {
    std::array<std::uint64_t, 2> count_and_lost{};
    if (read(event.get(), count_and_lost.data(), sizeof count_and_lost) > 0) {
      total += count_and_lost[1];
    }
  }
  return total;
}

}  // namespace weir::watch

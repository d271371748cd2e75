#include "watch/watcher.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "core/require.hpp"
#include "host/cpus.hpp"
#include "host/kernel_file.hpp"
#include "watch/events/event_reader.hpp"
#include "watch/proc/thread_poller.hpp"

namespace weir::watch {
namespace {

/// Not round, so that it does not fall in step with a program's own rhythm.
constexpr Nanos usual_sample_period = 997 * microsecond;
constexpr Nanos close_sample_period = 101 * microsecond;
/// An ordinary user's ring holds 64 such samples.
constexpr Seconds close_ring_interval{0.003};
constexpr Seconds close_look_interval{0.0002};
constexpr Seconds shortest_look_interval{0.001};
constexpr Seconds usual_look_interval{0.010};
/// A run gets about this many looks at /proc before they slow down to the usual interval.
constexpr double early_looks = 200;
/// The share of a core that looks at /proc may take.
constexpr double look_budget = 0.02;
constexpr std::size_t most_waits_in_a_look = 32;
/// Setting the sampler's timer costs a context switch up to 6 µs in a virtual machine. With less
/// time than this between the switches of a core, samples become sparse, once there are some.
constexpr Nanos least_time_for_a_switch = 400 * microsecond;
constexpr std::uint64_t samples_before_sparse_ones = 200;
constexpr Nanos switch_rate_span = 100 * millisecond;

Nanos monotonic_now() {
  return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

void allow_more_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string why_perf_failed(int error) {
  if (error == ENOMEM) return "perf's buffers would pass the limit on locked memory (ulimit -l)";
  if (error == EMFILE) return "perf's events would pass the limit on open files (ulimit -n)";
  if (error != EACCES && error != EPERM) return describe_errno("perf_event_open failed", error);
  const std::string level =
      host::read_kernel_file("/proc/sys/kernel/perf_event_paranoid").value_or("");
  return host::leading_integer(level).value_or(0) > 2
             ? fmt::format("kernel.perf_event_paranoid is {}, which forbids perf", level)
             : "perf is forbidden here, as in a container by default";
}

/// How many cores any of them may run on; 0 if all have ended.
int cores_of(const std::vector<TaskId>& tasks) {
  constexpr std::size_t most_asked = 256;
  std::array<cpu_set_t, 8> all{};
  for (const TaskId& task : std::span{tasks}.first(std::min(tasks.size(), most_asked))) {
    decltype(all) one{};
    if (sched_getaffinity(task.thread, sizeof one, one.data()) != 0) continue;
    CPU_OR_S(sizeof all, all.data(), all.data(), one.data());
  }
  return CPU_COUNT_S(sizeof all, all.data());
}

}  // namespace

class Watcher::Sources {
 public:
  Sources(Gather gather, Sight most, std::span<const int> threads,
          Sampling sampling = Sampling::light)
      : gather_(gather), is_close_(sampling == Sampling::close) {
    const bool is_whole = gather == Gather::everything;
    recording_.sample_period =
        is_close_ ? close_sample_period : usual_sample_period * (is_whole ? 1 : 4);
    EventChoice choice{.switches = is_whole, .sample_period = recording_.sample_period};
    if (is_whole && most == Sight::wakeups) choice.tracepoints = find_scheduler_tracepoints();
    if (choice.tracepoints && open(choice, threads)) return;
    choice.tracepoints.reset();
    if (most == Sight::proc || open(choice, threads)) return;
    choice.samples_kernel = false;
    open(choice, threads);
  }

  void follow(int process) {
    allow_more_open_files();
    recording_.root = process;
    if (!reader_ && (gather_ == Gather::everything || is_close_))
      poller_.emplace(process, log_, unwinder_, is_close_);
  }

  /// perf tells only of what changes from now on.
  void learn_of(const std::vector<FoundTask>& tasks) {
    if (!reader_) return;
    for (const auto& [task, creator] : tasks) {
      const auto status =
          host::parse_stat(host::ProcFile{task_file(task, "stat")}.read().value_or(""));
      if (!status || status->state == 'Z') continue;
      if (task.thread == task.process) unwinder_.maps().read_from_proc(task.process);
      log_.found(task, status->program, opened_at_);
      if (status->state == 'R') continue;
      log_.left_core(task.thread, false, opened_at_);
      look_at(task);
    }
  }

  void take_in() {
    const Seconds cpu = host::thread_cpu_time();
    const Nanos now = monotonic_now();
    ++looks_;
    if (poller_) poller_->poll(now);
    if (reader_) reader_->read_until(now);
    if (gather_ == Gather::everything) count_cores(now);
    if (reader_ && !is_close_) fit_sampling(now);
    log_.advance(now);
    if (recording_.sight == Sight::switches && gather_ == Gather::everything) {
      for (const TaskId task : log_.unseen_waits(most_waits_in_a_look)) look_at(task);
    }
    usual_cost_ += (host::thread_cpu_time() - cpu - usual_cost_) / 8;
  }

  Seconds interval() {
    if (is_close_) return poller_ ? close_look_interval : close_ring_interval;
    if (recording_.sight == Sight::wakeups || gather_ == Gather::samples)
      return usual_look_interval;
    const Seconds elapsed = std::chrono::nanoseconds{monotonic_now() - opened_at_};
    Seconds wanted = std::clamp(elapsed / early_looks, shortest_look_interval, usual_look_interval);
    // The rings must be emptied in any case.
    if (poller_) wanted = std::max(wanted, std::min(usual_cost_ / look_budget, elapsed / 50));
    // Uneven steps cannot fall in time with a thread's own rhythm.
    return std::uniform_real_distribution{0.5, 1.5}(random_)*wanted;
  }

  [[nodiscard]] bool has_ended() const { return log_.live_threads().empty(); }

  Recording finish() {
    const Nanos now = monotonic_now();
    if (poller_) poller_->poll(now);
    if (reader_) {
      recording_.lost_events = reader_->stop();
      reader_->read_until(now);
    }
    if (poller_ && is_close_) recording_.sample_period = (now - opened_at_) / (looks_ + 1);
    log_.finish(now, recording_);
    recording_.tree = unwinder_.call_tree();
    recording_.has_libdw = elfutils() != nullptr;
    return std::move(recording_);
  }

 private:
  bool open(const EventChoice& choice, std::span<const int> threads) try {
    reader_.emplace(choice, threads, log_, unwinder_);
    opened_at_ = monotonic_now();
    recording_.sight = choice.tracepoints ? Sight::wakeups : Sight::switches;
    recording_.samples_kernel = choice.samples_kernel;
    recording_.hindrance.clear();
    return true;
  } catch (const std::system_error& error) {
    recording_.hindrance = why_perf_failed(error.code().value());
    return false;
  }

  void look_at(TaskId task) {
    if (const auto site = look_at_wait(task, unwinder_)) {
      log_.waits_at(task.thread, *site, monotonic_now());
    }
  }

  void fit_sampling(Nanos now) {
    const Recording& totals = log_.totals();
    if (now - fitted_.time < switch_rate_span) return;
    const Nanos core_time = std::max(now - fitted_.time, totals.cpu - fitted_.cpu);
    const auto switches = static_cast<Nanos>(totals.switches - fitted_.switches);
    reader_->sample_sparsely(totals.samples >= samples_before_sparse_ones &&
                             switches * least_time_for_a_switch > core_time);
    fitted_ = {now, totals.cpu, totals.switches};
  }

  /// Programs pin themselves early, so it is done ever less often.
  void count_cores(Nanos now) {
    if (now - counted_at_ < std::min((now - opened_at_) / 4, 1000 * millisecond)) return;
    counted_at_ = now;
    if (const int cores = cores_of(log_.live_threads()); cores > 0) log_.set_cores(cores);
  }

  Gather gather_;
  bool is_close_;
  Nanos looks_ = 0;
  Recording recording_;
  ThreadLog log_;
  Unwinder unwinder_;
  std::optional<EventReader> reader_;
  std::optional<ThreadPoller> poller_;
  Nanos opened_at_ = monotonic_now();
  Nanos counted_at_ = 0;
  struct {
    Nanos time, cpu;
    std::uint64_t switches;
  } fitted_{opened_at_, 0, 0};
  Seconds usual_cost_{};
  std::minstd_rand random_;
};

Watcher::Watcher(Gather gather, Sight most, Sampling sampling)
    : sources_(std::make_unique<Sources>(gather, most, std::span<const int>{}, sampling)) {}

Watcher::Watcher(int process, Sight most) {
  const std::string status =
      host::read_kernel_file(fmt::format("/proc/{}/status", process)).value_or("");
  const auto leader = host::leading_integer(host::named_value(status, "Tgid").value_or(""));
  require(leader.has_value(), fmt::format("there is no process {}", process));
  require(*leader == process, fmt::format("{} is a thread of process {}", process, *leader));
  std::vector<FoundTask> tasks = tasks_under(process);
  // It may be the shell that started this process.
  std::erase_if(tasks, [](const FoundTask& found) { return found.task.process == getpid(); });
  require(!tasks.empty(), fmt::format("there is no other process {}", process));
  if (!host::read_kernel_file(fmt::format("/proc/{}/maps", process))) {
    throw MeasureError(
        fmt::format("process {} is another user's; watch it as them, or as root", process));
  }
  std::vector<int> threads;
  for (const FoundTask& found : tasks) threads.push_back(found.task.thread);
  allow_more_open_files();
  sources_ = std::make_unique<Sources>(Gather::everything, most, threads);
  sources_->follow(process);
  sources_->learn_of(tasks);
  sources_->take_in();
}

Watcher::~Watcher() = default;
void Watcher::follow(int process) { sources_->follow(process); }
void Watcher::take_in() { sources_->take_in(); }
Seconds Watcher::interval() { return sources_->interval(); }
bool Watcher::has_ended() const { return sources_->has_ended(); }
Recording Watcher::finish() { return sources_->finish(); }

std::vector<BusyFunction> busiest_functions(const Recording& recording,
                                            std::span<const int> processes) {
  std::map<FunctionId, double> times;
  double total = 0;
  for (const Window& window : recording.windows) {
    for (const ThreadRecord& thread : window.threads) {
      if (std::ranges::count(processes, thread.process) == 0) continue;
      for (const StackSample& sample : thread.samples) {
        times[recording.tree.own_function(sample.stack)] += window.weight() * sample.periods;
        total += window.weight() * sample.periods;
      }
    }
  }
  times.erase(no_function);
  std::vector<BusyFunction> busiest;
  for (const auto& [function, time] : times) {
    busiest.push_back({recording.tree.functions[function].name, time / total});
  }
  std::ranges::sort(busiest, std::greater{}, &BusyFunction::share);
  return busiest;
}

}  // namespace weir::watch

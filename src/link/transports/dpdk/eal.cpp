#include "link/transports/dpdk/eal.hpp"

#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <exception>
#include <filesystem>
#include <iomanip>
#include <mutex>
#include <optional>
#include <sstream>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/cpus.hpp"
#include "host/kernel_file.hpp"

namespace weir::link::dpdk {
namespace {

using EalArguments = std::vector<std::string>;

/// With less, a virtual device is better off in ordinary pages.
constexpr std::uint64_t enough_huge_bytes = 256 << 20;

/// DPDK's own threads use it until the process has gone, so it is never destroyed.
struct EalState {
  std::mutex lock;
  std::deque<std::string> log;
  std::condition_variable changed;
  int pauses = 0;
  bool paused = false;
};
EalState& eal_state() {
  static EalState& state = *new EalState;
  return state;
}

void capture_log() {
  const auto keep = [](void* /*cookie*/, const char* text, std::size_t size) {
    std::string line{text, size};
    line.erase(line.find_last_not_of(". \n") + 1);
    const std::scoped_lock hold(eal_state().lock);
    eal_state().log.push_back(printable(line));
    if (eal_state().log.size() > 3) eal_state().log.pop_front();
    return static_cast<ssize_t>(size);
  };
  FILE* const stream = fopencookie(nullptr, "w", {.write = keep});
  setvbuf(stream, nullptr, _IOLBF, 0);
  rte_openlog_stream(stream);
  rte_log_set_global_level(RTE_LOG_WARNING);
}

std::uint64_t free_huge_bytes() {
  std::uint64_t bytes = 0;
  std::error_code ignored;
  for (const auto& size :
       std::filesystem::directory_iterator("/sys/kernel/mm/hugepages", ignored)) {
    // A folder is named as in "hugepages-2048kB".
    const std::string name = size.path().filename();
    bytes += std::stoull(host::read_kernel_file(size.path() / "free_hugepages").value_or("0")) *
             (std::stoull(name.substr(name.find('-') + 1)) << 10);
  }
  return bytes;
}

/// Whether one of the options is among the words, with or without its value attached.
bool names(const EalArguments& words, std::initializer_list<std::string_view> options) {
  return std::ranges::any_of(words, [&](const std::string& word) {
    return std::ranges::any_of(options, [&](auto option) { return word.starts_with(option); });
  });
}

EalArguments complete(const std::string& arguments, Needs needs) {
  EalArguments words{"weir"};
  std::istringstream input{arguments};
  for (std::string word; input >> std::quoted(word);) words.push_back(word);
  // DPDK would end the process.
  require(!names(words, {"-h", "--he", "--log-level=help"}),
          "--eal takes DPDK's own options, which dpdk-testpmd --help lists");
  const auto dashes = std::ranges::find(words, "--");
  require(dashes == words.end() || dashes + 1 == words.end(),
          "--eal takes only what comes before testpmd's \"--\"; for the rest see --frame-size, "
          "--batch and --streams");
  words.erase(dashes, words.end());
  const auto unless = [&](std::initializer_list<std::string_view> given, const EalArguments& more) {
    if (!names(words, given)) words.insert(words.end(), more.begin(), more.end());
  };
  // With no list it would take every device that it can. Nothing has this address.
  unless({"-a", "--allow", "-b", "--block", "--no-pci"}, {"-a", "0000:00:00.0"});
  // It would start an idle thread on every core. Weir pins its own threads.
  unless({"-l", "-c", "--lcores"}, {"--lcores", fmt::format("0@{}", host::usable_cpus().back())});
  if (free_huge_bytes() < (needs.huge_pages ? 1 : enough_huge_bytes) &&
      !names(words, {"--no-huge"})) {
    if (needs.huge_pages) {
      throw MeasureError(
          "DPDK needs huge pages for a NIC or --memory huge, and none is free; try sysctl "
          "vm.nr_hugepages=512");
    }
    unless({"--huge", "--in-memory", "--socket-mem", "--numa-mem", "--single-file"}, {"--no-huge"});
  }
  if (names(words, {"--no-huge"})) unless({"-m"}, {"-m", "512"});
  unless({"--in-memory", "--no-shconf", "--file-prefix", "--proc-type", "--huge", "--legacy-mem"},
         {names(words, {"--no-huge"}) ? "--no-shconf" : "--in-memory"});
  if (needs.physical_addresses) unless({"--iova-mode", "--no-huge"}, {"--iova-mode=pa"});
  unless({"--telemetry", "--no-telemetry"}, {"--no-telemetry"});
  return words;
}

/// Gives why it failed, or nothing.
std::exception_ptr initialise(EalArguments words) {
  if (!names(words, {"--log-level"})) capture_log();
  // DPDK keeps pointers into its arguments.
  static EalArguments& kept = *new EalArguments(std::move(words));
  std::vector<char*> pointers;
  for (std::string& word : kept) pointers.push_back(word.data());
  const int count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);

  int used = 0;
  int error = 0;
  // It pins the thread that starts it, and prints its usage where the results go.
  std::thread([&] {
    FILE* const results = std::exchange(stdout, stderr);
    used = rte_eal_init(count, pointers.data());
    error = rte_errno;
    stdout = results;
  }).join();
  if (used + 1 == count) return {};
  if (used >= 0) {
    return std::make_exception_ptr(
        InputError(fmt::format("\"{}\" is no option of DPDK's; check --eal",
                               pointers[static_cast<std::size_t>(used) + 1])));
  }
  const std::string problem =
      fmt::format("DPDK did not start ({}){}; check --eal", rte_strerror(error), take_log());
  if (error == EINVAL) return std::make_exception_ptr(InputError(problem));
  return std::make_exception_ptr(
      MeasureError(problem + ", the huge pages, and that this user may use them"));
}

void wait_out_pauses(void* /*argument*/) {
  EalState& state = eal_state();
  std::unique_lock hold(state.lock);
  state.paused = true;
  state.changed.notify_all();
  state.changed.wait(hold, [&] { return state.pauses == 0; });
  state.paused = false;
  state.changed.notify_all();
}

}  // namespace

void start_eal(const std::string& arguments, Needs needs) {
  static std::mutex lock;
  static std::optional<std::string> started_with;
  static std::exception_ptr failure;
  const std::scoped_lock hold(lock);
  if (!started_with) {
    failure = initialise(complete(arguments, needs));
    started_with = arguments;
  }
  require(started_with == arguments, "DPDK starts once in a process, and has had other --eal");
  if (failure) std::rethrow_exception(failure);
  take_log();
}

void register_thread() {
  struct Registration {
    // Without one a thread is only slower.
    bool done = rte_thread_register() == 0;
    ~Registration() {
      if (done) rte_thread_unregister();
    }
  };
  thread_local const Registration registration;
}

std::string take_log() {
  std::string text;
  const std::scoped_lock hold(eal_state().lock);
  for (const std::string& line : std::exchange(eal_state().log, {})) {
    text += (text.empty() ? " (DPDK said: " : "; ") + line;
  }
  return text.empty() ? text : text + ")";
}

void check(int result, std::string_view what) {
  if (result < 0) throw MeasureError(describe_errno(what, -result) + take_log());
}

InterruptPause::InterruptPause() {
  EalState& state = eal_state();
  std::unique_lock hold(state.lock);
  if (state.pauses == 0) {
    state.changed.wait(hold, [&] { return !state.paused || state.pauses > 0; });
  }
  // Only a want of memory fails it.
  if (state.pauses++ == 0 && rte_eal_alarm_set(1, wait_out_pauses, nullptr) != 0) return;
  state.changed.wait(hold, [&] { return state.paused; });
}

InterruptPause::~InterruptPause() {
  EalState& state = eal_state();
  const std::scoped_lock hold(state.lock);
  --state.pauses;
  state.changed.notify_all();
}

}  // namespace weir::link::dpdk

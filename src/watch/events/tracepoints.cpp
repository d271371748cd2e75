#include "watch/events/tracepoints.hpp"

#include <sys/syscall.h>

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "host/kernel_file.hpp"

namespace weir::watch {
namespace {

Descriptor detached_tracefs() {
  // <linux/mount.h> has these, but clashes with the C library's headers.
  constexpr unsigned close_on_exec = 1;
  constexpr unsigned create = 6;
  const Descriptor context{static_cast<int>(syscall(SYS_fsopen, "tracefs", close_on_exec))};
  if (!context || syscall(SYS_fsconfig, context.get(), create, nullptr, nullptr, 0) != 0) return {};
  return Descriptor{static_cast<int>(syscall(SYS_fsmount, context.get(), close_on_exec, 0))};
}

std::optional<SchedulerTracepoints> tracepoints_under(const std::string& root) {
  const auto format_of = [&](const char* name) {
    return host::read_kernel_file(fmt::format("{}/events/sched/{}/format", root, name))
        .value_or("");
  };
  bool has_all = true;
  // "ID: 358", and "field:pid_t pid;\toffset:24;".
  const auto number_after = [&](std::string_view text, std::string_view words) {
    const std::size_t at = text.find(words);
    const auto number =
        at == text.npos ? std::nullopt : host::leading_integer(text.substr(at + words.size()));
    has_all = has_all && number;
    return static_cast<std::size_t>(number.value_or(0));
  };
  const std::string waking = format_of("sched_waking");
  const std::string switching = format_of("sched_switch");
  const SchedulerTracepoints found{number_after(waking, "\nID: "),
                                   number_after(switching, "\nID: "),
                                   number_after(waking, " common_flags;\toffset:"),
                                   number_after(waking, " common_pid;\toffset:"),
                                   number_after(waking, " pid;\toffset:"),
                                   number_after(switching, " prev_state;\toffset:")};
  return has_all ? std::optional{found} : std::nullopt;
}

}  // namespace

std::optional<SchedulerTracepoints> find_scheduler_tracepoints() {
  if (const auto found = tracepoints_under("/sys/kernel/tracing")) return found;
  const Descriptor mount = detached_tracefs();
  if (!mount) return std::nullopt;
  return tracepoints_under(fmt::format("/proc/self/fd/{}", mount.get()));
}

}  // namespace weir::watch

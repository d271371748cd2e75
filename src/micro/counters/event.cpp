#include "micro/counters/event.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <cctype>

#include <weir/error.hpp>

#include "core/flag_name.hpp"
#include "core/text.hpp"

namespace weir::micro {
namespace {

struct Generic {
  std::string_view name;
  std::string_view alias;
  std::uint32_t type;
  std::uint64_t config;
};

constexpr auto hardware = PERF_TYPE_HARDWARE;
constexpr auto software = PERF_TYPE_SOFTWARE;
constexpr auto generics = std::to_array<Generic>({
    {"cycles", "cpu-cycles", hardware, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", hardware, PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", "branch-instructions", hardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", hardware, PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", "", hardware, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", hardware, PERF_COUNT_HW_CACHE_MISSES},
    {"bus-cycles", "", hardware, PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", "", hardware, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", hardware,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", hardware,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"cpu-clock", "", software, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", "", software, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", software, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", software, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", software, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", software, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", "", software, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", software, PERF_COUNT_SW_EMULATION_FAULTS},
});

}  // namespace

std::optional<PerfEvent> find_generic_event(std::string_view name) {
  const std::string stem = metric_stem(name);
  if (stem.empty()) return std::nullopt;
  for (const Generic& generic : generics) {
    if (stem == metric_stem(generic.name) || stem == metric_stem(generic.alias)) {
      return PerfEvent{std::string{generic.name}, generic.type, {generic.config}};
    }
  }
  const auto code = parse_number<std::uint64_t>(stem.substr(1), 16);
  if (stem[0] != 'r' || !code) return std::nullopt;
  return PerfEvent{.name = stem, .type = PERF_TYPE_RAW, .config = {*code}, .for_any_core = true};
}

PerfEvent find_event(std::string_view name) {
  const std::size_t colon = std::min(name.find(':'), name.size());
  const std::string modes = metric_stem(name.substr(colon));
  std::optional<PerfEvent> event = find_generic_event(name.substr(0, colon));
  if (event && (modes == "u" || modes == "k" || modes == "uk" || modes == "ku")) {
    event->name += ":" + modes;
    event->user = modes != "k";
    event->kernel = modes != "u";
  } else if (!event || !modes.empty()) {
    event = find_libpfm_event(std::string{name});
  }
  if (!event) {
    throw InputError("unknown event \"" + std::string{name} + "\"; " + flag_name("--counters") +
                     " takes perf's generic names, rNNN, and libpfm4's names for "
                     "this processor, and " +
                     flag_name("--perf-stat") + " all that `perf list` shows");
  }
  event->kernel = event->kernel || happens_in_kernel(*event);
  return *event;
}

bool happens_in_kernel(const PerfEvent& event) {
  const std::uint64_t config = event.config[0];
  return event.type == PERF_TYPE_TRACEPOINT ||
         (event.type == software &&
          (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
           config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

std::string metric_stem(std::string_view name) {
  std::string stem;
  for (const char given : name) {
    const auto letter = static_cast<unsigned char>(given);
    if (letter < 128 && std::isalnum(letter) != 0) {
      stem += static_cast<char>(std::tolower(letter));
    } else if (!stem.empty() && stem.back() != '_') {
      stem += '_';
    }
  }
  if (stem.ends_with('_')) stem.pop_back();
  return stem;
}

}  // namespace weir::micro

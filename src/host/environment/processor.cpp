// The processor: its model, its cores and caches, and how its clock rate and sleep are managed.

#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/environment/capture.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

/// Arm kernels give numbers for a name. Those of Arm's own server cores are spelt out.
std::string arm_model(std::int64_t implementer, std::int64_t part) {
  constexpr std::int64_t arm = 0x41;
  for (const auto& [number, name] :
       {std::pair{0xd0c, "N1"}, {0xd40, "V1"}, {0xd49, "N2"}, {0xd4f, "V2"}}) {
    if (implementer == arm && part == number) return fmt::format("Arm Neoverse {}", name);
  }
  return fmt::format("implementer {:#x} part {:#x}", implementer, part);
}

/// All the kinds of core, since one Arm chip may mix them.
std::string arm_models(const Folder& root) {
  const std::string text = root.read("proc/cpuinfo", 4 << 20).value_or("");
  std::set<std::string> models;
  std::int64_t implementer = 0;
  for (const std::string_view line : split(text, "\n")) {
    const auto number = [&](std::string_view name) {
      return leading_integer(named_value(line, name).value_or(""));
    };
    implementer = number("CPU implementer").value_or(implementer);
    if (const auto part = number("CPU part")) models.insert(arm_model(implementer, *part));
  }
  return fmt::format("{}", fmt::join(models, " + "));
}

void add_model(Fields& cpu, const Folder& root) {
  // The first core will do, and the kernel takes long over the rest.
  const std::string first = root.read("proc/cpuinfo").value_or("");
  const std::string model = named_value(first, "CPU part")
                                ? arm_models(root)
                                : named_value(first, "model name").value_or("");
  cpu["model"] = model.empty() ? root.lacks("proc/cpuinfo") : model;
  const std::optional<std::string> microcode = named_value(first, "microcode");
  cpu["microcode"] = microcode ? *microcode : root.lacks("proc/cpuinfo");

  const std::string flags =
      named_value(first, "flags").value_or(named_value(first, "Features").value_or(""));
  List features;
  for (const char* feature : {"avx2", "avx512f", "amx_tile", "aes", "erms", "fsrm", "constant_tsc",
                              "nonstop_tsc", "asimd", "sve", "sve2", "atomics"}) {
    if (has_word(flags, feature)) features.emplace_back(feature);
  }
  cpu["features"] = flags.empty() ? root.lacks("proc/cpuinfo") : features;
}

/// How many groups the cores fall into, each listed in its members' topology `file`.
Value count_groups(const Folder& cpus, const std::vector<int>& online, std::string_view file) {
  std::set<int> seen;
  int groups = 0;
  for (const int core : online) {
    if (seen.contains(core)) continue;
    const Folder topology = cpus / fmt::format("cpu{}/topology", core);
    const std::vector<int> members = core_list(topology.read(file).value_or(""));
    if (members.empty()) return topology.lacks(file);
    seen.insert(members.begin(), members.end());
    ++groups;
  }
  return groups > 0 ? groups : cpus.lacks("online");
}

void add_cores(Fields& cpu, const Folder& root, const Folder& cpus,
               const std::vector<int>& online) {
  cpu["packages"] = count_groups(cpus, online, "core_siblings_list");
  cpu["cores"] = count_groups(cpus, online, "thread_siblings_list");
  cpu["online"] = online.empty() ? cpus.lacks("online") : online.size();
  cpu["smt"] = cpus.is_on("smt/active");
  cpu["smt_control"] = cpus.text("smt/control");

  const std::string allowed =
      named_value(root.read("proc/self/status", 64 << 10).value_or(""), "Cpus_allowed_list")
          .value_or("");
  cpu["allowed"] = allowed.empty() ? root.lacks("proc/self/status") : allowed;
  // The list may name cores that are offline, or only possible.
  const auto usable = std::ranges::count_if(
      core_list(allowed), [&](int core) { return std::ranges::binary_search(online, core); });
  cpu["allowed_count"] = usable > 0 ? usable : absent("the allowed or online cores are unknown");
  for (const char* file : {"isolated", "nohz_full"}) {
    const std::optional<std::string> list = cpus.read(file);
    cpu[file] = !list ? cpus.lacks(file) : core_list(*list).empty() ? "none" : *list;
  }
}

Value describe_caches(const Folder& core) {
  List caches;
  for (const std::string& index : (core / "cache").names("index")) {
    const Folder cache = core / "cache" / index;
    const std::string type = cache.read("type").value_or("");
    const auto size = kibibytes(cache.read("size").value_or(""));
    caches.emplace_back(Fields{{"name", fmt::format("L{}{}", cache.read("level").value_or("?"),
                                                    type == "Data"          ? "d"
                                                    : type == "Instruction" ? "i"
                                                                            : "")},
                               {"size_bytes", size ? *size : cache.lacks("size")},
                               {"line_bytes", cache.integer("coherency_line_size")},
                               {"shared_by", cache.text("shared_cpu_list")}});
  }
  return caches.empty() ? absent("the kernel lists no caches") : caches;
}

void add_turbo(Fields& cpu, const Folder& cpus, const std::string& policy) {
  cpu["turbo"] = absent("the kernel has no switch for it");
  for (const std::string& file : {std::string{"intel_pstate/no_turbo"},
                                  std::string{"cpufreq/boost"}, "cpufreq/" + policy + "/boost"}) {
    if (const auto setting = cpus.read_integer(file)) {
      cpu["turbo"] = (*setting != 0) != file.ends_with("no_turbo");
      cpu["turbo_switch"] = file;
      return;
    }
  }
}

void add_frequency(Fields& cpu, const Folder& cpus) {
  std::set<std::string> governors;
  std::set<std::int64_t> kilohertz;
  std::string first;
  for (const std::string& name : (cpus / "cpufreq").names("policy")) {
    const Folder policy = cpus / "cpufreq" / name;
    // The policy of an offline core refuses to be read.
    const std::optional<std::string> governor = policy.read("scaling_governor");
    if (!governor) continue;
    if (first.empty()) first = name;
    governors.insert(*governor);
    for (const char* file : {"scaling_min_freq", "scaling_max_freq"}) {
      const std::int64_t limit = policy.read_integer(file).value_or(0);
      // No core runs at a terahertz, and more could overflow in hertz.
      constexpr std::int64_t most_kilohertz = 1'000'000'000;
      if (limit > 0 && limit < most_kilohertz) kilohertz.insert(limit);
    }
  }
  const Value unmanaged = absent("the kernel does not manage the clock rate");
  const Folder policy = cpus / "cpufreq" / first;
  cpu["governor"] = first.empty() ? unmanaged : fmt::format("{}", fmt::join(governors, ", "));
  cpu["frequency_driver"] = first.empty() ? unmanaged : policy.text("scaling_driver");
  cpu["energy_preference"] =
      first.empty() ? unmanaged : policy.text("energy_performance_preference");
  cpu["min_hz"] = kilohertz.empty() ? unmanaged : *kilohertz.begin() * 1000;
  cpu["max_hz"] = kilohertz.empty() ? unmanaged : *kilohertz.rbegin() * 1000;
  add_turbo(cpu, cpus, first);
}

Fields describe_idle(const Folder& cpus, const Folder& core) {
  Fields idle{{"driver", cpus.text("cpuidle/current_driver")},
              {"deepest_state", absent("the kernel lists no enabled idle state")}};
  std::int64_t longest = -1;
  for (const std::string& name : (core / "cpuidle").names("state")) {
    const Folder state = core / "cpuidle" / name;
    const std::int64_t latency = state.read_integer("latency").value_or(-1);
    if (latency <= longest || state.read_integer("disable") == 1) continue;
    longest = latency;
    idle["deepest_state"] = state.text("name");
    idle["wake_latency_us"] = latency;
  }
  return idle;
}

}  // namespace

void add_processor(Fields& environment, const Folder& root) {
  utsname names{};
  uname(&names);
  const Folder cpus = root / "sys/devices/system/cpu";
  const std::vector<int> online = core_list(cpus.read("online").value_or(""));
  const Folder first = cpus / fmt::format("cpu{}", online.empty() ? 0 : online.front());

  Fields cpu{{"architecture", names.machine}};
  add_model(cpu, root);
  add_cores(cpu, root, cpus, online);
  cpu["caches"] = describe_caches(first);
  add_frequency(cpu, cpus);
  cpu["idle"] = describe_idle(cpus, first);
  environment["cpu"] = std::move(cpu);
}

}  // namespace weir::host

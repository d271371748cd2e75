#include "micro/session/google_formats.hpp"

#include <sys/personality.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/run.hpp>

#include "core/node.hpp"
#include "core/time_text.hpp"
#include "host/environment/folder.hpp"
#include "host/kernel_file.hpp"
#include "report/json.hpp"
#include "report/one_line.hpp"

namespace weir::micro {
namespace {

std::string local_date() {
  std::string date = time_text("%FT%T%z", Zone::local);
  return date.insert(date.size() - 2, ":");
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// 0 where the kernel does not tell, since readers of the format require the key.
std::int64_t megahertz(const host::Folder& root, const host::Folder& core) {
  if (const auto kilohertz = core.read_integer("cpufreq/cpuinfo_max_freq"))
    return *kilohertz / 1000;
  const auto text = host::named_value(root.read("proc/cpuinfo").value_or(""), "cpu MHz");
  return std::llround(host::leading_real(text.value_or("")).value_or(0));
}

List caches_of(const host::Folder& core) {
  List caches;
  for (const std::string& index : (core / "cache").names("index")) {
    const host::Folder cache = core / "cache" / index;
    const auto size = host::kibibytes(cache.read("size").value_or(""));
    const auto level = cache.read_integer("level");
    if (!size || !level) continue;
    const auto sharers = host::core_list(cache.read("shared_cpu_list").value_or(""));
    caches.emplace_back(Fields{{"type", cache.read("type").value_or("Unknown")},
                               {"level", *level},
                               {"size", *size},
                               {"num_sharing", sharers.size()}});
  }
  return caches;
}

List load_averages() {
  std::array<double, 3> loads{};
  if (getloadavg(loads.data(), loads.size()) != loads.size()) return {};
  return {loads[0], loads[1], loads[2]};
}

std::string describe_caches(const std::vector<Node>& caches, double cpus) {
  std::string text = caches.empty() ? "" : "CPU Caches:\n";
  for (const Node cache : caches) {
    text += fmt::format("  L{} {} {} KiB", cache["level"].text(), cache["type"].text(),
                        cache["size"].integer().value_or(0) / 1024);
    const double sharing = cache["num_sharing"].number().value_or(0);
    text += sharing > 0 ? fmt::format(" (x{})\n", std::ceil(cpus / sharing)) : "\n";
  }
  return text;
}

}  // namespace

Fields google_context(const Options& options) {
  const host::Folder root{""};
  const host::Folder core = root / "sys/devices/system/cpu/cpu0";
  const auto governor = core.read("cpufreq/scaling_governor");
  const bool randomises = root.read_integer("proc/sys/kernel/randomize_va_space") != 0 &&
                          (personality(0xffffffff) & ADDR_NO_RANDOMIZE) == 0;
  Result holder;
  Fields& context = holder.environment;
  context = {
    {"date", local_date()},
    {"host_name", host_name()},
    {"executable", program_invocation_name},
    {"num_cpus", sysconf(_SC_NPROCESSORS_ONLN)},
    {"mhz_per_cpu", megahertz(root, core)},
    {"cpu_scaling_enabled", governor && governor != "performance"},
    {"aslr_enabled", randomises},
    {"caches", caches_of(core)},
    {"load_avg", load_averages()},
    {"library_version", fmt::format("weir {}", version())},
#if defined(__OPTIMIZE__)
    {"library_build_type", "release"},
#else
    {"library_build_type", "debug"},
#endif
    {"json_schema_version", 1}
  };
  for (const auto& [key, value] : options.context) context[key] = value;
  options.destination.conceal(holder);
  return std::move(context);
}

std::string describe_context(const Fields& context, const Options& options) {
  const Node known{context};
  const double cpus = known["num_cpus"].number().value_or(0);
  std::string text = fmt::format("{}\nRunning {}\nRun on ({} X {} MHz CPU {})\n",
                                 report::one_line(known["date"].string()),
                                 report::one_line(known["executable"].string()), cpus,
                                 known["mhz_per_cpu"].number().value_or(0), cpus > 1 ? "s" : "");
  text += describe_caches(known["caches"].items(), cpus);
  if (const List& loads = known["load_avg"].list(); loads.size() == 3) {
    text += fmt::format("Load Average: {:.2f}, {:.2f}, {:.2f}\n", loads[0].number(),
                        loads[1].number(), loads[2].number());
  }
  for (const auto& [key, value] : context) {
    if (options.context.find(key) == nullptr) continue;
    const auto* words = std::get_if<std::string>(&value.data());
    text += report::one_line(key + ": " + (words != nullptr ? *words : json::write(value))) + '\n';
  }
  if (known["cpu_scaling_enabled"].is_true()) {
    text += "***WARNING*** CPU scaling is enabled, so the times may be noisy.\n";
  }
  return text;
}

}  // namespace weir::micro

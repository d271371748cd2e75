// Memory, huge pages and NUMA nodes.

#include <unistd.h>

#include <algorithm>

#include "core/node.hpp"
#include "host/environment/capture.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

Value meminfo_bytes(const Folder& folder, std::string_view text, std::string_view name) {
  const auto bytes = kibibytes(named_value(text, name).value_or(""));
  return bytes ? *bytes : folder.lacks("meminfo");
}

Value describe_huge_pages(const Folder& pools) {
  constexpr std::string_view prefix = "hugepages-";
  List list;
  for (const std::string& name : pools.names(prefix)) {
    const std::string size = name.substr(prefix.size());
    const std::optional<std::int64_t> bytes = kibibytes(size);
    if (!bytes) continue;
    list.emplace_back(Fields{{"name", size},
                             {"size_bytes", *bytes},
                             {"total", (pools / name).integer("nr_hugepages")},
                             {"free", (pools / name).integer("free_hugepages")}});
  }
  return list.empty() ? absent("the kernel lists no sizes of huge page") : list;
}

Fields describe_node(const Folder& nodes, const std::string& name) {
  const Folder node = nodes / name;
  const std::string number = name.substr(std::string_view{"node"}.size());
  // A node may be memory alone.
  const bool has_no_cores = node.read("cpulist") == "";
  return {{"name", name},
          {"cpus", has_no_cores ? "none" : node.text("cpulist")},
          {"memory_bytes",
           meminfo_bytes(node, node.read("meminfo").value_or(""), "Node " + number + " MemTotal")},
          {"distances", node.text("distance")}};
}

}  // namespace

void add_memory(Fields& environment, const Folder& root) {
  const Folder proc = root / "proc";
  const std::string meminfo = proc.read("meminfo").value_or("");
  const Folder transparent = root / "sys/kernel/mm/transparent_hugepage";
  environment["memory"] =
      Fields{{"total_bytes", meminfo_bytes(proc, meminfo, "MemTotal")},
             {"available_bytes", meminfo_bytes(proc, meminfo, "MemAvailable")},
             {"swap_bytes", meminfo_bytes(proc, meminfo, "SwapTotal")},
             {"page_bytes", sysconf(_SC_PAGESIZE)},
             {"huge_pages", describe_huge_pages(root / "sys/kernel/mm/hugepages")},
             {"transparent_huge_pages", transparent.choice("enabled")},
             {"huge_page_defrag", transparent.choice("defrag")},
             {"numa_balancing", proc.is_on("sys/kernel/numa_balancing")}};

  const Folder nodes = root / "sys/devices/system/node";
  const std::vector<std::string> names = nodes.names("node");
  add_list(environment, "numa", names,
           [&](const std::string& name) { return describe_node(nodes, name); });
  if (names.empty()) environment["numa"] = absent("the kernel lists no NUMA nodes");
}

std::uint64_t usable_memory() {
  Fields found;
  add_cgroup(found, Folder{""});
  const auto machine = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const double allowed = Node{found}["cgroup"]["memory_limit_bytes"].number().value_or(machine);
  return static_cast<std::uint64_t>(std::min(machine, allowed));
}

}  // namespace weir::host

// The kernel, the OS, and what they run on.

#include <sys/resource.h>
#include <sys/utsname.h>

#include <array>

#include <weir/clock.hpp>

#include "host/environment/boot_parameters.hpp"
#include "host/environment/capture.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

Fields describe_kernel(const Folder& root, const utsname& names) {
  const std::optional<std::string> command_line = root.read("proc/cmdline");
  const Folder flaws = root / "sys/devices/system/cpu/vulnerabilities";
  Fields mitigations;
  for (const std::string& flaw : flaws.names()) {
    const std::optional<std::string> state = flaws.read(flaw);
    if (state != "Not affected") mitigations[flaw] = state ? Value{*state} : flaws.lacks(flaw);
  }
  return {{"release", names.release},
          {"version", names.version},
          {"command_line",
           command_line ? without_credentials(*command_line) : root.lacks("proc/cmdline")},
          {"mitigations", flaws.has("") ? mitigations : flaws.lacks("")},
          {"perf_event_paranoid", root.integer("proc/sys/kernel/perf_event_paranoid")}};
}

Value os_name(const Folder& root) {
  const char* file = root.has("etc/os-release") ? "etc/os-release" : "usr/lib/os-release";
  const std::string text = root.read(file).value_or("");
  std::string name =
      named_value(text, "PRETTY_NAME", '=').value_or(named_value(text, "NAME", '=').value_or(""));
  if (name.size() >= 2 && (name[0] == '"' || name[0] == '\''))
    name = name.substr(1, name.size() - 2);
  return name.empty() ? root.lacks(file) : name;
}

Fields describe_machine(const Folder& root) {
  const Folder dmi = root / "sys/class/dmi/id";
  const std::optional<std::string> board = root.read("sys/firmware/devicetree/base/model");
  return {{"vendor", dmi.text("sys_vendor")},
          {"product", board ? *board : dmi.text("product_name")},
          {"firmware", dmi.text("bios_version")}};
}

Value hypervisor(const Sources& sources) {
  const Folder& root = sources.root;
  const auto flags = named_value(root.read("proc/cpuinfo").value_or(""), "flags");
  if (flags && !has_word(*flags, "hypervisor")) return "none";

  // An Arm processor has no such flag, which leaves the firmware's word.
  std::string hints = flags ? sources.hypervisor_signature : "";
  for (const char* file :
       {"sys/hypervisor/type", "sys/class/dmi/id/sys_vendor", "sys/class/dmi/id/product_name",
        "sys/firmware/devicetree/base/compatible"}) {
    hints += ' ' + root.read(file).value_or("");
  }
  if (!flags && hints.find(".metal") != std::string::npos) return "none";
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> known{
      {{"KVM", "KVM"},
       {"VMware", "VMware"},
       {"XenVMM", "Xen"},
       {" xen", "Xen"},
       {"VBox", "VirtualBox"},
       {"Microsoft Hv", "Hyper-V"},
       {"Virtual Machine", "Hyper-V"},
       {"TCGTCG", "QEMU, emulated"},
       {"QEMU", "QEMU"},
       {"dummy-virt", "QEMU or KVM"},
       {"bhyve", "bhyve"},
       {"Amazon EC2", "Amazon EC2"},
       {"Google Compute", "Google Compute Engine"},
       {"Apple Virtual", "Apple"}}};
  for (const auto& [hint, name] : known) {
    if (hints.find(hint) != std::string::npos) return name;
  }
  return flags ? "unnamed" : absent("neither the processor nor the firmware tells");
}

Value container(const Folder& root) {
  if (root.read("proc/self/cgroup").value_or("").find("kubepods") != std::string::npos) {
    return "kubernetes";
  }
  if (root.has("run/.containerenv")) return "podman";
  if (root.has(".dockerenv")) return "docker";
  return root.read("run/systemd/container").value_or("none");
}

Fields describe_limits() {
  const auto soft_limit = [](auto resource) -> Value {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) return absent("getrlimit was refused");
    return limit.rlim_cur == RLIM_INFINITY ? Value{"none"} : Value{limit.rlim_cur};
  };
  return {{"locked_memory_bytes", soft_limit(RLIMIT_MEMLOCK)},
          {"open_files", soft_limit(RLIMIT_NOFILE)}};
}

Fields describe_clock(const Folder& root) {
  const Folder kernel = root / "sys/devices/system/clocksource/clocksource0";
  const std::string available = kernel.read("available_clocksource").value_or("");
  const std::vector<std::string_view> names = split(available);
  return {{"source", Clock::get().source()},
          {"ticks_per_second", Clock::get().ticks_per_second()},
          {"kernel_source", kernel.text("current_clocksource")},
          {"kernel_sources", names.empty() ? kernel.lacks("available_clocksource")
                                           : List(names.begin(), names.end())}};
}

Value describe_iommu(const Folder& root) {
  if (!root.has("sys/kernel")) return root.lacks("sys/kernel");
  const Folder groups = root / "sys/kernel/iommu_groups";
  const std::vector<std::string> names = groups.names();
  Fields iommu{{"enabled", !names.empty()}};
  if (!names.empty()) {
    iommu["groups"] = names.size();
    iommu["domain"] = (groups / names.front()).text("type");
  }
  return iommu;
}

}  // namespace

void add_system(Fields& environment, const Sources& sources) {
  const Folder& root = sources.root;
  utsname names{};
  uname(&names);
  environment["host_name"] = names.nodename;
  environment["kernel"] = describe_kernel(root, names);
  environment["os"] = Fields{{"name", os_name(root)}};
  environment["machine"] = describe_machine(root);
  environment["virtualisation"] =
      Fields{{"hypervisor", hypervisor(sources)}, {"container", container(root)}};
  environment["clock"] = describe_clock(root);
  environment["iommu"] = describe_iommu(root);
  environment["limits"] = describe_limits();
}

}  // namespace weir::host

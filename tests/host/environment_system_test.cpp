// The processor, memory, cgroups and virtualisation of made-up machines.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "host/cpu_quota.hpp"
#include "host/environment_machine.hpp"
#include "properties.hpp"

namespace weir::host {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

const std::string cpus = "sys/devices/system/cpu";

/// Two packages of two cores of two threads, as installed and never tuned.
void build_server(FakeMachine& machine) {
  machine.write("proc", {{"cpuinfo",
                          "processor\t: 0\nmodel\t\t: 106\nmodel name\t: Xeon: Gold\nmicrocode\t: "
                          "0xd0003a5\nflags\t\t: fpu aes avx2 avx512_vnni\n"},
                         {"self/status", "Cpus_allowed:\tffff\nCpus_allowed_list:\t2-15"},
                         {"meminfo", "MemTotal:       65536000 kB\nSwapTotal:             0 kB"},
                         {"sys/kernel/numa_balancing", "1"}});
  machine.write(cpus, {{"online", "0-7"},
                       {"isolated", "6-7"},
                       {"nohz_full", "          (null)"},
                       {"smt/active", "1"},
                       {"smt/control", "on"},
                       {"intel_pstate/no_turbo", "0"}});
  for (int cpu = 0; cpu < 8; ++cpu) {
    machine.write(fmt::format("{}/cpu{}/topology", cpus, cpu),
                  {{"thread_siblings_list", fmt::format("{},{}", cpu % 4, cpu % 4 + 4)},
                   {"core_siblings_list", cpu % 4 < 2 ? "0-1,4-5" : "2-3,6-7"}});
    machine.write(fmt::format("{}/cpufreq/policy{}", cpus, cpu),
                  {{"scaling_governor", cpu == 7 ? "powersave" : "performance"},
                   {"scaling_min_freq", "800000"},
                   {"scaling_max_freq", "3500000"}});
  }
  machine.write(cpus + "/cpu0/cache/index0", {{"level", "1"}, {"type", "Data"}, {"size", "48K"}});
  machine.write(cpus + "/cpu0/cpuidle/state1",
                {{"name", "C1"}, {"latency", "2"}, {"disable", "0"}});
  machine.write(cpus + "/cpu0/cpuidle/state2",
                {{"name", "C6"}, {"latency", "170"}, {"disable", "0"}});
  machine.write("sys/devices/system/node", {{"node0/cpulist", "0-7"},
                                            {"node0/meminfo", "Node 0 MemTotal:       1024 kB"},
                                            {"node0/distance", "10 21"},
                                            {"node1/cpulist", ""},
                                            {"online", "0-1"}});
  machine.write("sys/kernel/mm", {{"transparent_hugepage/enabled", "always [madvise] never"},
                                  {"hugepages/hugepages-1048576kB/nr_hugepages", "3"}});
}

TEST(Environment, DescribesATwoSocketServer) {
  FakeMachine machine;
  build_server(machine);
  machine.capture();
  for (const auto& [path, expected] :
       std::map<std::string, std::string>{{"cpu/model", "Xeon: Gold"},
                                          {"cpu/features", "avx2, aes"},
                                          {"cpu/packages", "2"},
                                          {"cpu/cores", "4"},
                                          {"cpu/online", "8"},
                                          {"cpu/allowed_count", "6"},
                                          {"cpu/isolated", "6-7"},
                                          {"cpu/nohz_full", "none"},
                                          {"cpu/governor", "performance, powersave"},
                                          {"cpu/max_hz", "3500000000"},
                                          {"cpu/turbo", "true"},
                                          {"cpu/caches/0/name", "L1d"},
                                          {"cpu/caches/0/size_bytes", "49152"},
                                          {"cpu/idle/deepest_state", "C6"},
                                          {"memory/total_bytes", "67108864000"},
                                          {"memory/available_bytes", "absent"},
                                          {"memory/transparent_huge_pages", "madvise"},
                                          {"memory/huge_pages/0/size_bytes", "1073741824"},
                                          {"memory/huge_pages/0/total", "3"},
                                          {"numa/0/memory_bytes", "1048576"},
                                          {"numa/1/cpus", "none"},
                                          {"virtualisation/hypervisor", "none"}}) {
    EXPECT_EQ(machine[path], expected) << path;
  }
}

/// Those for Weir's own build are left out, since the tests also run under sanitisers.
std::vector<std::string> host_fixes(FakeMachine& machine) {
  machine.capture();
  machine.captured["weir"] = Value{};
  return machine.fixes();
}

TEST(Environment, AdviceGoesAwayOnceItIsFollowed) {
  FakeMachine machine;
  build_server(machine);
  machine.write("sys/devices/system/clocksource/clocksource0",
                {{"current_clocksource", "hpet"}, {"available_clocksource", "tsc hpet acpi_pm "}});
  machine.write("proc/sys/net", {{"core/rmem_max", "212992"}, {"ipv4/tcp_sack", "0"}});
  machine.write("sys/kernel/mm/transparent_hugepage", {{"defrag", "[always] defer never"}});
  EXPECT_THAT(
      host_fixes(machine),
      UnorderedElementsAre(HasSubstr("scaling_governor"),
                           "echo 1 | sudo tee /" + cpus + "/intel_pstate/no_turbo",
                           HasSubstr("smt/control"), HasSubstr("idle-set"), HasSubstr("echo tsc"),
                           HasSubstr("numa_balancing=0"), HasSubstr("echo defer"),
                           HasSubstr("rmem_max=67108864"), HasSubstr("tcp_sack=1")));

  machine.write(cpus, {{"cpufreq/policy7/scaling_governor", "performance"},
                       {"intel_pstate/no_turbo", "1"},
                       {"smt/control", "off"},
                       {"smt/active", "0"},
                       {"cpu0/cpuidle/state2/disable", "1"}});
  machine.write("sys", {{"devices/system/clocksource/clocksource0/current_clocksource", "tsc"},
                        {"kernel/mm/transparent_hugepage/defrag", "always [defer] never"}});
  machine.write("proc/sys", {{"kernel/numa_balancing", "0"},
                             {"net/core/rmem_max", "67108864"},
                             {"net/ipv4/tcp_sack", "1"}});
  EXPECT_THAT(host_fixes(machine), IsEmpty());
}

TEST(Environment, TheBoostSwitchHasTheOppositeSenseToNoTurbo) {
  FakeMachine machine;
  machine.write(cpus, {{"cpufreq/boost", "1"}});
  EXPECT_THAT(host_fixes(machine), ElementsAre("echo 0 | sudo tee /" + cpus + "/cpufreq/boost"));
}

TEST(Environment, WithoutProcAndSysEverythingIsAbsentAndNothingIsAdvised) {
  FakeMachine machine;
  machine.sources.interfaces.reset();
  EXPECT_THAT(host_fixes(machine), IsEmpty());
  for (const char* path :
       {"kernel/command_line", "os/name", "cgroup", "cpu/model", "cpu/online", "cpu/cores",
        "cpu/caches", "cpu/smt", "cpu/turbo", "memory/total_bytes", "numa", "iommu", "rdma", "gpus",
        "virtualisation/hypervisor", "network/interfaces", "network/sysctls/net.core.rmem_max"}) {
    EXPECT_EQ(machine[path], "absent") << path;
  }
  EXPECT_EQ(machine["cpu/online/absent"], "/" + cpus + "/online: No such file or directory");
}

TEST(Environment, NamesEachKindOfArmCore) {
  FakeMachine machine;
  std::string cpuinfo;
  for (int core = 0; core < 100; ++core) {
    cpuinfo += fmt::format(
        "processor\t: {}\nFeatures\t: fp asimd sve\nCPU implementer\t: 0x41\n"
        "CPU architecture: 8\nCPU part\t: {}\n\n",
        core, core < 99 ? "0xd40" : "0xd05");
  }
  machine.write("proc", {{"cpuinfo", cpuinfo}});
  machine.write("sys/firmware/devicetree/base", {{"model", std::string{"A board\0", 8}}});
  machine.capture();
  EXPECT_EQ(machine["cpu/model"], "Arm Neoverse V1 + implementer 0x41 part 0xd05");
  EXPECT_EQ(machine["cpu/features"], "asimd, sve");
  EXPECT_EQ(machine["machine/product"], "A board");
  EXPECT_EQ(machine["virtualisation/hypervisor"], "absent");

  for (const auto& [product, hypervisor] :
       {std::pair{"c7g.large", "Amazon EC2"}, {"c7g.metal", "none"}}) {
    machine.write("sys/class/dmi/id", {{"sys_vendor", "Amazon EC2"}, {"product_name", product}});
    machine.capture();
    EXPECT_EQ(machine["virtualisation/hypervisor"], hypervisor);
  }
}

TEST(Environment, NamesTheHypervisorTheContainerAndTheOs) {
  FakeMachine machine;
  machine.sources.hypervisor_signature = "Microsoft Hv";
  machine.write("", {{"proc/cpuinfo", "flags\t\t: fpu hypervisor"},
                     {"run/.containerenv", ""},
                     {"usr/lib/os-release", "NAME=Fedora\nPRETTY_NAME=\"Fedora Linux 40\""}});
  machine.capture();
  EXPECT_EQ(machine["virtualisation/hypervisor"], "Hyper-V");
  EXPECT_EQ(machine["virtualisation/container"], "podman");
  EXPECT_EQ(machine["os/name"], "Fedora Linux 40");
}

TEST(Environment, TakesTheTightestLimitAmongCgroupV2Ancestors) {
  FakeMachine machine;
  machine.write(cpus, {{"online", "0-7"}});
  machine.write(
      "proc/self",
      {{"cgroup", "0::/work.slice/job:1"},
       {"status", "Cpus_allowed_list:\t0-7"},
       {"mountinfo", "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw"}});
  machine.write("sys/fs/cgroup/work.slice", {{"cpu.max", "150000 100000"},
                                             {"memory.max", "4096000"},
                                             {"pids.max", "max"},
                                             {"job:1/cpu.max", "max 100000"},
                                             {"job:1/memory.max", "max"},
                                             {"job:1/memory.high", "8192000"}});
  EXPECT_THAT(host_fixes(machine),
              ElementsAre("echo max | sudo tee '/sys/fs/cgroup/work.slice/cpu.max'"));
  EXPECT_EQ(machine["cgroup/cpu_limit_cores"], "1.5");
  EXPECT_EQ(machine["cgroup/memory_limit_bytes"], "4096000");
  EXPECT_EQ(machine["cgroup/task_limit"], "none");
}

TEST(Environment, FindsCgroupV1LimitsWhereAContainerMountsOnlyItsOwnBranch) {
  FakeMachine machine;
  machine.write(
      "proc/self",
      {{"cgroup", "5:pids:/x\n4:memory:/a\\x2db\n3:cpuset:/\n2:cpu,cpuacct:/a\\x2db\n0::/"},
       {"mountinfo",
        "1 0 0:1 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "2 0 0:2 /a\\134x2db /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
        "3 0 0:3 /a\\134x2db /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"}});
  machine.write("sys/fs/cgroup", {{"cpu,cpuacct/cpu.cfs_quota_us", "50000"},
                                  {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
                                  {"memory/memory.limit_in_bytes", "9223372036854771712"}});
  machine.capture();
  EXPECT_EQ(machine["cgroup/version"], "1");
  EXPECT_EQ(machine["cgroup/cpu_limit_cores"], "0.5");
  EXPECT_EQ(machine["cgroup/memory_limit_bytes"], "none");
  EXPECT_EQ(machine["cgroup/task_limit"], "absent");
}

TEST(CpuQuota, AddsUpThePausesOfTheLimitedCgroupsOfVersion2) {
  FakeMachine machine;
  machine.write("proc/self", {{"cgroup", "0::/a/b/c"},
                              {"mountinfo", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"}});
  machine.write("sys/fs/cgroup/a",
                {{"cpu.max", "50000 100000"},
                 {"cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 250000"},
                 {"b/cpu.max", "max 100000"},
                 {"b/cpu.stat", "throttled_usec 7000000"},
                 {"b/c/cpu.max", "20000 10000"},
                 {"b/c/cpu.stat", "throttled_usec 500000\nnr_bursts 0"}});
  const CpuQuota quota(machine.sources.root);
  EXPECT_EQ(quota.cores(), 0.5);
  EXPECT_DOUBLE_EQ(quota.paused().count(), 0.75);
  EXPECT_EQ(CpuQuota(FakeMachine{}.sources.root).cores(), std::nullopt);
}

TEST(Environment, FilesOfAnyContentAreCapturedWithoutAnError) {
  FakeMachine machine;
  build_server(machine);
  const std::vector<std::string> files{"proc/cpuinfo",
                                       "proc/cmdline",
                                       "proc/meminfo",
                                       "proc/self/cgroup",
                                       "proc/self/mountinfo",
                                       "proc/self/status",
                                       "etc/os-release",
                                       cpus + "/online",
                                       cpus + "/cpu0/cache/index0/size",
                                       "sys/kernel/mm/transparent_hugepage/enabled",
                                       "sys/fs/cgroup/cpu.max"};
  const auto piece = rc::gen::element<std::string>(
      "0::/", "\n", " ", ":", "=", "\"", "[", "]", "-", "7", "99999999999999999999", "K", "\\13",
      "PRETTY_NAME=", "CPU part:", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw", "\xff");
  expect_property([&] {
    std::string text;
    for (const auto& one : *rc::gen::container<std::vector<std::string>>(piece)) text += one;
    machine.write("", {{*rc::gen::elementOf(files), text}});
    machine.capture();
    RC_ASSERT(machine["memory/huge_pages/0/total"] == "3");
  });
}

}  // namespace
}  // namespace weir::host

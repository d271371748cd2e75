// The NICs, RDMA devices and GPUs of made-up machines.

#include <linux/ethtool.h>
#include <sys/inotify.h>

#include <cstring>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/descriptor.hpp"
#include "host/environment_machine.hpp"
#include "link/control/codec.hpp"
#include "report/json.hpp"

namespace weir::host {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;

const std::string bus = "sys/bus/pci/devices/";
const std::string card = "0000:3b:00.0";

/// A 100 Gbit/s card with small rings and GRO off. LRO is off for good.
int answer_as_a_card(const std::string& /*interface*/, void* request) {
  switch (*static_cast<__u32*>(request)) {
    case ETHTOOL_GDRVINFO:
      *static_cast<ethtool_drvinfo*>(request) = {
          .driver = "mlx5_core", .fw_version = "22.31.1014", .bus_info = "0000:3b:00.0"};
      return 0;
    case ETHTOOL_GLINKSETTINGS: {
      auto* link = static_cast<ethtool_link_settings*>(request);
      const bool agreed = link->link_mode_masks_nwords == 3;
      link->link_mode_masks_nwords = agreed ? 3 : -3;
      link->speed = agreed ? 100'000 : 0;
      link->duplex = DUPLEX_FULL;
      return 0;
    }
    case ETHTOOL_GRINGPARAM:
      *static_cast<ethtool_ringparam*>(request) = {.rx_max_pending = 8192, .rx_pending = 512};
      return 0;
    case ETHTOOL_GCHANNELS:
      *static_cast<ethtool_channels*>(request) = {.max_combined = 63, .combined_count = 4};
      return 0;
    case ETHTOOL_GSSET_INFO:
      static_cast<ethtool_sset_info*>(request)->data[0] = 35;
      return 0;
    case ETHTOOL_GSTRINGS:
      for (const auto& [index, name] :
           {std::pair{0, "rx-checksum"}, {33, "rx-lro"}, {34, "rx-gro"}}) {
        const std::ptrdiff_t offset = std::ptrdiff_t{index} * ETH_GSTRING_LEN;
        std::memcpy(static_cast<ethtool_gstrings*>(request)->data + offset, name,
                    std::strlen(name));
      }
      return 0;
    case ETHTOOL_GFEATURES:
      static_cast<ethtool_gfeatures*>(request)->features[0].active = 1;
      static_cast<ethtool_gfeatures*>(request)->features[1].available = 4;
      return 0;
    default:
      return EPERM;
  }
}

void build_card(FakeMachine& machine, int interrupts, const std::string& their_cores) {
  machine.sources.ethtool = answer_as_a_card;
  machine.sources.interfaces = {{{.name = "ens1", .index = 2, .is_up = true, .mtu = 9000}}};
  machine.write(bus + card, {{"vendor", "0x15b3"},
                             {"device", "0x101d"},
                             {"class", "0x020000"},
                             {"numa_node", "1"},
                             {"local_cpulist", "8-15"},
                             {"current_link_speed", "8.0 GT/s PCIe"},
                             {"current_link_width", "8"},
                             {"max_link_speed", "16.0 GT/s PCIe"},
                             {"max_link_width", "16"},
                             {"iommu_group/type", "DMA"}});
  machine.link(bus + card, "driver", "../../../bus/pci/drivers/mlx5_core");
  for (int number = 98; number < 98 + interrupts; ++number) {
    machine.write(bus + card, {{fmt::format("msi_irqs/{}", number), "msix"}});
    machine.write(fmt::format("proc/irq/{}", number),
                  {{"smp_affinity_list", "0-15"}, {"effective_affinity_list", their_cores}});
  }
}

TEST(Environment, DescribesAPcieNicAndWhatHoldsItBack) {
  FakeMachine machine;
  build_card(machine, 3, "0");
  machine.capture();
  for (const auto& [path, expected] :
       std::map<std::string, std::string>{{"firmware", "22.31.1014"},
                                          {"driver_version", "absent"},
                                          {"speed_bits_per_second", "100000000000"},
                                          {"duplex", "full"},
                                          {"rings/rx", "512"},
                                          {"channels/max_combined", "63"},
                                          {"offloads/rx-checksum", "true"},
                                          {"offloads/rx-gro", "false"},
                                          {"offloads/rx-lro", "no such key"},
                                          {"coalescing/absent", "ethtool: Operation not permitted"},
                                          {"pci/id", "15b3:101d"},
                                          {"pci/driver", "mlx5_core"},
                                          {"pci/link_gigatransfers", "8"},
                                          {"pci/max_link_lanes", "16"},
                                          {"interrupts/affinity", "98: 0, 99: 0, 100: 0"},
                                          {"interrupts/on_other_nodes", "3"}}) {
    EXPECT_EQ(machine["network/interfaces/0/" + path], expected) << path;
  }
  EXPECT_THAT(
      machine.fixes(),
      IsSupersetOf({"sudo ethtool -G ens1 rx 4096", "sudo ethtool -K ens1 rx-gro on",
                    "sudo lspci -vv -s 0000:3b:00.0 | grep Lnk", "sudo irqbalance --oneshot"}));
  EXPECT_THAT(machine.fixes(), Contains(HasSubstr("iommu.strict=0")));
  EXPECT_THAT(
      describe_environment(machine.captured),
      HasSubstr("mlx5_core, firmware 22.31.1014, 100 Gbit/s, MTU 9000, 4 channels, rings 512, "
                "PCIe 8 GT/s x8, node 1"));
}

TEST(Environment, FindsNoFaultWithAVirtualFunctionOrWithLocalInterrupts) {
  FakeMachine machine;
  build_card(machine, 2, "8");
  machine.write("proc/irq/99", {{"effective_affinity_list", "9"}});
  machine.write(bus + card, {{"current_link_speed", "Unknown"}, {"current_link_width", "0"}});
  machine.capture();
  EXPECT_EQ(machine["network/interfaces/0/pci/link_lanes"], "absent");
  EXPECT_THAT(machine.fixes(), Not(Contains(AnyOf(HasSubstr("lspci"), HasSubstr("irqbalance")))));
}

TEST(Environment, DescribesRdmaPorts) {
  FakeMachine machine;
  build_card(machine, 0, "");
  const std::string device = "sys/class/infiniband/mlx5_0";
  machine.write(device, {{"hca_type", "MT4125"},
                         {"node_guid", "0c42:a103:0065:1a2c"},
                         {"ports/1/state", "4: ACTIVE"},
                         {"ports/1/rate", "2.5 Gb/sec (1X SDR)"},
                         {"ports/1/link_layer", "Ethernet"},
                         {"ports/1/gid_attrs/ndevs/0", "ens1"},
                         {"ports/2/state", "1: DOWN"},
                         {"ports/2/rate", "10 Gb/sec (4X SDR)"}});
  machine.link(device, "device", "../../../" + card);
  machine.capture();
  EXPECT_EQ(machine["rdma/0/pci/numa_node"], "1");
  EXPECT_EQ(machine["rdma/0/ports/0/state"], "ACTIVE");
  EXPECT_EQ(machine["rdma/0/ports/0/bits_per_second"], "2500000000");
  EXPECT_EQ(machine["rdma/0/ports/0/interface"], "ens1");
  EXPECT_EQ(machine["rdma/0/ports/1/bits_per_second"], "absent");
}

void build_nvidia_gpu(FakeMachine& machine, const std::string& address, const std::string& power) {
  machine.write(bus + address, {{"class", "0x030200"},
                                {"vendor", "0x10de"},
                                {"device", "0x2330"},
                                {"current_link_speed", "32.0 GT/s PCIe"},
                                {"max_link_width", "16"},
                                {"power/runtime_status", power}});
  machine.link(bus + address, "driver", "../../../bus/pci/drivers/nvidia");
  machine.write("sys/module/nvidia", {{"version", "550.54.15"}});
  machine.write("proc/driver/nvidia/gpus/" + address,
                {{"information", "Model: \t\t NVIDIA H100\nVideo BIOS: \t ??.??.??.??.??"}});
}

TEST(Environment, ListsGpusButNotTheManagementControllersDisplay) {
  FakeMachine machine;
  build_nvidia_gpu(machine, "0000:18:00.0", "active");
  build_nvidia_gpu(machine, "0000:2a:00.0", "unsupported");
  machine.write(bus + "0000:03:00.0", {{"class", "0x030000"}, {"vendor", "0x1a03"}});
  machine.write(bus + "0000:05:00.0", {{"class", "0x068000"}, {"vendor", "0x10de"}});
  machine.write(bus + "0000:c1:00.0", {{"class", "0x120000"},
                                       {"vendor", "0x1002"},
                                       {"product_name", "MI300X"},
                                       {"mem_info_vram_total", "206158430208"}});
  machine.link(bus + "0000:c1:00.0", "driver", "../../../bus/pci/drivers/amdgpu");
  machine.capture();
  EXPECT_EQ(machine["gpus/0/firmware"], "absent");
  EXPECT_THAT(describe_environment(machine.captured),
              HasSubstr(" MI300X, 192 GiB, amdgpu; 2 x NVIDIA H100, nvidia 550.54.15\n"));
}

TEST(Environment, OpensNoFileThatWouldWakeASleepingGpu) {
  for (const std::string power : {"active", "suspended"}) {
    FakeMachine machine;
    build_nvidia_gpu(machine, card, power);
    const Descriptor watcher(inotify_init1(IN_NONBLOCK));
    for (const std::string& file :
         {bus + card + "/current_link_speed", bus + card + "/max_link_width",
          "proc/driver/nvidia/gpus/" + card + "/information"}) {
      if (inotify_add_watch(watcher.get(), machine.path(file).c_str(), IN_OPEN) < 0) {
        GTEST_SKIP() << describe_errno("inotify");
      }
    }
    machine.capture();
    inotify_event event{};
    EXPECT_EQ(read(watcher.get(), &event, sizeof event) > 0, power == "active");
    EXPECT_EQ(machine["gpus/0/driver_version"], "550.54.15");
  }
}

TEST(Environment, AHugeHostFitsOneMessageAndSaysWhatWasLeftOut) {
  FakeMachine machine;
  build_card(machine, 400, "0");
  std::vector<Interface> interfaces;
  for (std::uint32_t index = 1; index <= 5000; ++index) {
    interfaces.push_back(
        {.name = fmt::format("if{}", index),
         .kind = index > 4900 ? "" : "veth",
         .index = index,
         .is_up = true,
         .addresses = std::vector<std::string>(40, "2001:db8:1111:2222:3333::1/64")});
  }
  machine.sources.interfaces = interfaces;
  machine.capture("if77");
  EXPECT_EQ(machine["network/interfaces_left_out"], "4968");
  EXPECT_EQ(machine["network/interfaces/0/name"], "if4901");
  EXPECT_EQ(machine["network/interfaces/31/name"], "if77");
  EXPECT_EQ(machine["network/interfaces/0/addresses_left_out"], "8");
  EXPECT_EQ(std::stoi(machine["network/interfaces/0/interrupts/count"]) +
                std::stoi(machine["network/interfaces/0/interrupts/left_out"]),
            400);
  EXPECT_LT(json::write(machine.captured).size(), link::control::max_message_bytes / 2);
}

}  // namespace
}  // namespace weir::host

// Credentials, which are never stored, and identities, which anonymise() takes out.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "host/environment/boot_parameters.hpp"
#include "host/environment/pseudonyms.hpp"
#include "host/environment_machine.hpp"
#include "properties.hpp"

namespace weir::host {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(KernelCommandLine, LosesCredentials) {
  for (const auto& [line, stored] : std::map<std::string, std::string>{
           {"quiet k3s.token=abc ro", "quiet k3s.token=REDACTED ro"},
           {"ROOT_PASSWORD=\"two words\" ro", "ROOT_PASSWORD=REDACTED ro"},
           {"inst.ks=https://me:pw@example.org/ks", "inst.ks=REDACTED"},
           {"config=https://example.org/a?sig=1", "config=REDACTED"},
           {"extra=a=1,secret=2", "extra=REDACTED"},
           {"x=0123456789abcdef01234567", "x=REDACTED"},
           {"x=aB3/cD4+eF5/gH6-iJ7_kL8/mN9+oP0/qR1", "x=REDACTED"},
           {"-- --api-key abc --auth-required --port 1",
            "-- --api-key REDACTED --auth-required --port 1"}}) {
    FakeMachine machine;
    machine.write("proc", {{"cmdline", line}});
    machine.capture();
    EXPECT_EQ(machine["kernel/command_line"], stored);
  }
}

TEST(KernelCommandLine, KeepsOrdinarySettings) {
  const std::string line =
      "BOOT_IMAGE=(hd0,gpt2)/vmlinuz-6.1.0-18-amd64 root=UUID=3e6be9de-8139-11d1-9106-a43f08d823a6 "
      "iommu.passthrough=1 vconsole.keymap=us isolcpus=managed_irq,2-7 crashkernel=256M@16M";
  EXPECT_EQ(without_credentials(line), line);
}

TEST(KernelCommandLine, KeepsOnlyTuningWhenAnonymous) {
  EXPECT_EQ(without_identity("ro nfsroot=filer:/x isolcpus=domain,2-7 hostname=42 site=paris "
                             "hugepages=16 -- --join boss"),
            "ro nfsroot=REDACTED isolcpus=domain,2-7 hostname=REDACTED site=REDACTED "
            "hugepages=16 -- --join REDACTED");
}

TEST(Pseudonyms, ReplaceEachFormOfAddressAndOnlyWholeNames) {
  Pseudonyms names;
  names.add_host("Lab-7.example.org");
  names.add_host("büro");
  EXPECT_EQ(names.without_hosts("lab-7.example.org, LAB-7 and büro; not lab-77 or bürokrat"),
            "host-1, host-1 and host-2; not lab-77 or bürokrat");
  EXPECT_EQ(names.without_hosts(
                "to 198.51.100.7:80, [2001:db8::1]:9, fe80::1%enx0242ac110002 and 198.51.100.7."),
            "to address-1:80, [address-2]:9, address-3%address-4 and address-1.");
  EXPECT_EQ(names.without_hosts(
                "02:42:AC:11:00:02 0c42:a103:0065:1a2c GPU-3e6be9de-8139-11d1-9106-a43f08d823a6"),
            "address-5 address-6 GPU-address-7");
  const std::string harmless = "udp/size:64 0000:3b:00.0 15b3:101d std::sort 1.5 s at 12:30:45";
  EXPECT_EQ(names.without_hosts(harmless), harmless);
}

TEST(Pseudonyms, FindAnyIpAddressInASentence) {
  expect_property([](std::array<std::uint8_t, 4> four, std::array<std::uint16_t, 8> six) {
    const std::string text =
        fmt::format("from {} to ({:x}).", fmt::join(four, "."), fmt::join(six, ":"));
    RC_ASSERT(Pseudonyms{}.without_addresses(text) == "from address-1 to (address-2).");
  });
}

Fields machine_called(const std::string& name) {
  return {{"host_name", name},
          {"kernel", Fields{{"release", "5.15.90.1-WSL2"}, {"command_line", "ip=198.51.100.9 ro"}}},
          {"os", Fields{{"name", "ubuntu 24.04"}}},
          {"interfaces", List{Fields{{"name", "enx0242ac110002"},
                                     {"mac_address", "02:42:ac:11:00:02"},
                                     {"addresses", List{"198.51.100.9/24"}}}}},
          {"rdma", List{Fields{{"guid", "0c42:a103:0065:1a2c"}}}}};
}

TEST(Anonymise, LeavesNoIdentityInAResultAndSpoilsNothingElse) {
  Result result{machine_called("ubuntu")};
  result.environment["server"] = machine_called("server");
  weir::Run run{
      "throughput", "tcp/host:far.example.org", Status::invalid, {"far.example.org hung up."}};
  run.parameters = {{"host", "far.example.org"}, {"interface", "enx0242ac110002"}};
  run.metrics.set_absent("loss", "far did not say");
  run.details["command"] =
      List{"weir", "throughput", "far.example.org", "--server-cpus", "1", "--bind", "near"};
  run.details["verdict"] = Fields{{"limit", "server"}};
  result.runs = {run};

  anonymise(result);
  const std::string document = to_json(result);
  for (const char* identity : {"far", "near", "example", "198.51", "0242ac", "02:42", "0c42"}) {
    EXPECT_THAT(document, Not(HasSubstr(identity)));
  }
  const Node environment{result.environment};
  EXPECT_EQ(environment["host_name"].text(), "host-1");
  EXPECT_EQ(environment["server"]["host_name"].text(), "host-2");
  EXPECT_EQ(environment["os"]["name"].text(), "ubuntu 24.04");
  EXPECT_EQ(environment["kernel"]["release"].text(), "5.15.90.1-WSL2");
  const Node details{result.runs[0].details};
  EXPECT_EQ(details["command"].text(),
            "weir, throughput, host-3, --server-cpus, 1, --bind, host-4");
  EXPECT_EQ(details["verdict"]["limit"].text(), "server");
  EXPECT_EQ(result.runs[0].parameters.at("interface").text(),
            environment["interfaces"].items().at(0)["name"].text());

  anonymise(result);
  EXPECT_EQ(to_json(result), document);
}

}  // namespace
}  // namespace weir::host

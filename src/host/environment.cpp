#include <weir/environment.hpp>

#include <linux/if.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <ctime>
#include <memory>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <fmt/format.h>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "core/time_text.hpp"
#include "host/environment/capture.hpp"

namespace weir {
namespace host {
namespace {

Fields describe_build() {
#if defined(__clang__)
  constexpr std::string_view compiler = "Clang " __clang_version__;
#else
  constexpr std::string_view compiler = "GCC " __VERSION__;
#endif
#if defined(__OPTIMIZE__)
  constexpr bool optimised = true;
#else
  constexpr bool optimised = false;
#endif
  return {{"version", version()},
          {"compiler", trimmed(compiler)},
          {"build_type", WEIR_BUILD_TYPE},
          {"flags", trimmed(WEIR_BUILD_FLAGS)},
          {"optimised", optimised}};
}

std::string hypervisor_signature() {
#if defined(__x86_64__)
  // Its twelve letters, and a NUL. They mean something only where /proc/cpuinfo has "hypervisor".
  std::array<unsigned, 4> letters{};
  unsigned highest_leaf = 0;
  __cpuid(0x40000000, highest_leaf, letters[0], letters[1], letters[2]);
  return reinterpret_cast<const char*>(letters.data());
#else
  return "";
#endif
}

}  // namespace

Ethtool live_ethtool() {
  const auto socket = std::make_shared<Descriptor>(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return [socket, refusal = errno](const std::string& interface, void* request) {
    if (!*socket) return refusal;
    ifreq envelope{};
    interface.copy(envelope.ifr_name, IFNAMSIZ - 1);
    envelope.ifr_data = request;
    return ioctl(socket->get(), SIOCETHTOOL, &envelope) < 0 ? errno : 0;
  };
}

Fields capture(const Sources& sources, std::string_view interface) {
  Fields environment{{"weir", describe_build()}};
  add_system(environment, sources);
  add_cgroup(environment, sources.root);
  add_processor(environment, sources.root);
  add_memory(environment, sources.root);
  add_network(environment, sources, interface);
  add_rdma(environment, sources.root);
  add_gpus(environment, sources.root);
  return environment;
}

}  // namespace host

std::string_view version() { return WEIR_VERSION; }

Fields environment(std::string_view interface) {
  const host::Sources live{.hypervisor_signature = host::hypervisor_signature(),
                           .interfaces = host::all_interfaces(),
                           .ethtool = host::live_ethtool()};
  Fields here = host::capture(live, interface);
  here["date"] = time_text(iso_time, Zone::utc);
  return here;
}

}  // namespace weir

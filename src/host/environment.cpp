#include <weir/environment.hpp>

#include <sys/utsname.h>
#include <unistd.h>

#include <weir/clock.hpp>

namespace weir {

std::string_view version() { return WEIR_VERSION; }

Fields environment(std::string_view /*interface*/) {
  utsname system{};
  uname(&system);
  const Clock& clock = Clock::get();
  return Fields{
      {"weir", Fields{{"version", version()}}},
      {"host_name", system.nodename},
      {"kernel", Fields{{"release", system.release}}},
      {"cpu", Fields{{"architecture", system.machine}, {"online", sysconf(_SC_NPROCESSORS_ONLN)}}},
      {"clock", Fields{{"source", clock.source()}, {"ticks_per_second", clock.ticks_per_second()}}},
  };
}

}  // namespace weir

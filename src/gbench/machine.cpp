// CPUInfo and SystemInfo: the same facts as in the context of the output.

#include <benchmark/weir/machine.h>

#include "micro/session/google_formats.hpp"

namespace benchmark {
namespace {

const weir::Fields& context() {
  static const weir::Fields fields = weir::micro::google_context({});
  return fields;
}

int integer(const weir::Fields& fields, std::string_view key) {
  return static_cast<int>(fields.at(key).integer());
}

CPUInfo read_cpu() {
  CPUInfo cpu{.num_cpus = integer(context(), "num_cpus"),
              .scaling = context().at("cpu_scaling_enabled").boolean() ? CPUInfo::ENABLED
                                                                       : CPUInfo::DISABLED,
              .cycles_per_second = context().at("mhz_per_cpu").number() * 1e6};
  for (const weir::Value& stored : context().at("caches").list()) {
    const weir::Fields& cache = stored.fields();
    cpu.caches.push_back({cache.at("type").text(), integer(cache, "level"), integer(cache, "size"),
                          integer(cache, "num_sharing")});
  }
  for (const weir::Value& load : context().at("load_avg").list()) {
    cpu.load_avg.push_back(load.number());
  }
  return cpu;
}

}  // namespace

const CPUInfo& CPUInfo::Get() {
  static const CPUInfo cpu = read_cpu();
  return cpu;
}

const SystemInfo& SystemInfo::Get() {
  static const SystemInfo system{
      context().at("host_name").text(),
      context().at("aslr_enabled").boolean() ? ASLR::ENABLED : ASLR::DISABLED};
  return system;
}

}  // namespace benchmark

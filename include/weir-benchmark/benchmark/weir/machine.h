/// The machine, for suites that size their cases by it.
///
///     BENCHMARK(contend)->ThreadRange(1, benchmark::CPUInfo::Get().num_cpus);
#pragma once

#include <string>
#include <vector>

namespace benchmark {

struct CPUInfo {
  struct CacheInfo {
    std::string type;  ///< "Data", "Instruction" or "Unified"
    int level;
    int size;  ///< In bytes.
    int num_sharing;
  };
  enum Scaling { UNKNOWN, ENABLED, DISABLED };

  static const CPUInfo& Get();

  int num_cpus;
  Scaling scaling;
  double cycles_per_second;
  std::vector<CacheInfo> caches;
  std::vector<double> load_avg;
};

struct SystemInfo {
  enum class ASLR { UNKNOWN, ENABLED, DISABLED };

  static const SystemInfo& Get();

  std::string name;
  ASLR ASLRStatus;
};

}  // namespace benchmark

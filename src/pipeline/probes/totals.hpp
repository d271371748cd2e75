/// Sums of workers, and the readings that they make.
#pragma once

#include <vector>

#include "pipeline/observation.hpp"
#include "pipeline/probes/meter.hpp"

namespace weir::probes {

struct StageTotals {
  std::uint64_t items = 0;
  std::uint64_t media_ns = 0;
  Ticks working;
  Ticks starved;
  Ticks blocked;
  CpuUse use;
};

struct ChannelTotals {
  weir_account in{};
  weir_account out{};
  Ticks starved;
  Ticks blocked;

  /// Each side counts just after it acts, so for a moment this can be out of range.
  [[nodiscard]] double held() const {
    return static_cast<double>(
        static_cast<std::int64_t>(in.items - out.items - in.evictions - out.evictions));
  }
};

/// `channels` has an entry for each of the pipeline's.
void add_worker(const WorkerMeter& worker, const MeterReading& reading, StageTotals& stage,
                std::vector<ChannelTotals>& channels);

pipeline::StageReading to_reading(const StageTotals& totals);
pipeline::ChannelReading to_reading(const ChannelTotals& totals, const pipeline::ChannelInfo& info);
pipeline::WorkerReading to_reading(const MeterReading& reading);

}  // namespace weir::probes

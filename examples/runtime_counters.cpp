// Hands the counters of a runtime to Weir. The runtime here is a model: a decoder that needs 15 ms
// a frame feeds a detector that waits 140 ms for a GPU, and its blocked pushes are billed to it.

#include <cstdio>

#include <weir/pipeline_snapshots.hpp>
#include <weir/report.hpp>

using namespace std::chrono_literals;

namespace {

struct Node {
  std::uint64_t frames = 0;
  weir::Seconds billed{};
  weir::Seconds thread_cpu{};
};

}  // namespace

int main() {
  Node decoder;
  Node detector;
  weir::Seconds now{};
  const std::uint64_t queued = 8;

  weir::PipelineSnapshots snapshots{"video", {.configuration = {{"model", "large"}}}};
  while (now < 10s) {
    snapshots.add({
        .time = now,
        .stages = {{.name = "decode",
                    .items = decoder.frames,
                    .working = decoder.billed,
                    .cpu = decoder.thread_cpu},
                   {.name = "detect",
                    .items = detector.frames,
                    .working = detector.billed,
                    .cpu = detector.thread_cpu}},
        .edges = {{.name = "decode:0 → detect:0", .capacity = 8, .fill = queued}},
    });
    now += 142ms;
    decoder = {decoder.frames + 1, now, decoder.thread_cpu + 15ms};
    detector = {detector.frames + 1, now, detector.thread_cpu + 2ms};
  }
  std::fputs(weir::to_console(snapshots.result()).c_str(), stdout);
}

// Two stages joined by a oneTBB queue. The second spreads each item over an arena.

#include <cmath>
#include <csignal>
#include <thread>
#include <vector>

#include <oneapi/tbb/parallel_for_each.h>

#include <weir/pipeline_tbb.hpp>

int main() {
  using namespace std::chrono_literals;
  using Image = std::vector<double>;

  weir::Pipeline pipeline{"images", {.stall_after = 10s, .stall_signal = SIGUSR1}};
  tbb::concurrent_bounded_queue<Image> queue;
  queue.set_capacity(4);
  const weir::Channel images = pipeline.channel("images", weir::capacity_of(queue));

  constexpr int count = 100;
  const std::jthread loader([&] {
    weir::Worker worker{pipeline.stage("load")};
    const weir::Output out = worker.output(images);
    for (int image = 0; image < count; ++image) {
      const auto item = worker.item();
      weir::push(out, queue, Image(200'000, image));
    }
  });

  tbb::task_arena arena;
  const weir::ArenaHelpers helpers{arena, pipeline.stage("filter")};
  weir::Worker worker{pipeline.stage("filter")};
  const weir::Input in = worker.input(images);
  for (int left = count; left > 0; --left) {
    Image image;
    weir::pop(in, queue, image);
    const auto item = worker.item();
    arena.execute([&] { tbb::parallel_for_each(image, [](double& x) { x = std::cbrt(x + 2); }); });
  }
}

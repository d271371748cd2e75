// The end whose memory a one-sided flow writes or reads. Its processor sees none of that.

#include <thread>

#include "link/engine/lane_loop.hpp"

namespace weir::link {
namespace {

class PassiveEnd final : public LaneLoop {
 public:
  explicit PassiveEnd(const Assignment& assignment) : job_(assignment) {}

  LaneLog run(Instant /*start*/) override {
    while (job_.orders.expected.load(std::memory_order_relaxed) == Orders::unknown) {
      job_.check_abort();
      std::this_thread::sleep_for(longest_wait);
    }
    return {};
  }

 private:
  Assignment job_;
};

}  // namespace

std::unique_ptr<LaneLoop> make_passive_end(const Assignment& assignment) {
  return std::make_unique<PassiveEnd>(assignment);
}

}  // namespace weir::link

// The end whose memory a one-sided flow writes or reads. Its processor sees none of that.

#include <thread>

#include "link/engine/worker.hpp"

namespace weir::link {
namespace {

class Bystander final : public Worker {
 public:
  explicit Bystander(const Assignment& assignment) : job_(assignment) {}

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

std::unique_ptr<Worker> make_bystander(const Assignment& assignment) {
  return std::make_unique<Bystander>(assignment);
}

}  // namespace weir::link

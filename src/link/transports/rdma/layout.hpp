/// How one end of a lane works, and where its messages lie. It follows from the plan alone, so each
/// end knows the other's.
#pragma once

#include <algorithm>

#include "link/plan.hpp"

namespace weir::link::rdma {

/// How the end that a message reaches learns of it.
enum class Notice {
  none,
  /// It polls the message's last byte.
  memory,
  /// The message uses up a receive, and has its sequence number as immediate data.
  completion,
};

struct Layout {
  Layout(const Plan& plan, const Flow& flow, Side side)
      : operation(flow.queues.value().operation),
        pulls(flow.queues.value().pulls()),
        notice(notice_of(plan, flow)),
        round_trips(flow.role == Role::ping_pong),
        paced(flow.rate.has_value()),
        verify(flow.verify),
        drives(flow.driver() == side),
        size(flow.size),
        stride((size + 63) / 64 * 64),
        pairs(flow.queues.value().pairs),
        depth(flow.queues.value().depth),
        chain(std::min<std::size_t>(flow.batch, depth)) {}

  Operation operation;
  bool pulls;
  Notice notice;
  bool round_trips;
  bool paced;
  bool verify;
  bool drives;
  std::size_t size;
  /// Each message has cache lines of its own.
  std::size_t stride;
  std::size_t pairs;
  std::size_t depth;
  /// The most work requests in one call.
  std::size_t chain;

  [[nodiscard]] bool posts() const { return drives || (round_trips && !pulls); }
  /// Payload leaves this end's memory, and lands in it.
  [[nodiscard]] bool has_source() const { return pulls ? !drives : posts(); }
  [[nodiscard]] bool has_landing() const { return pulls ? drives : !drives || round_trips; }

  /// Receives kept posted on each pair. Spare ones ride out a short pause of the receiver.
  [[nodiscard]] std::size_t receives() const { return verify ? depth : 4 * depth; }

  /// A pair's messages land in so many places in turn.
  [[nodiscard]] std::size_t slots() const {
    // The write behind the last posted receive may land in part before it is refused.
    if (verify) return depth + 1;
    if (notice == Notice::memory) return paced ? depth : 1;
    // Writes to one cache line would wait for each other, so small messages go round a page.
    return std::max<std::size_t>(4096 / stride, 1);
  }
  [[nodiscard]] std::size_t landing_bytes() const { return pairs * slots() * stride; }
  /// Room for a message at any offset of the pattern, or for a slot of each that may be in flight.
  /// An atomic's slot counts its laps.
  [[nodiscard]] std::size_t source_bytes() const {
    return notice == Notice::memory || is_atomic(operation) ? landing_bytes() : stride;
  }
  [[nodiscard]] std::size_t offset(std::size_t pair, std::size_t slot) const {
    return (pair * slots() + slot) * stride;
  }

 private:
  /// A processor cannot poll a GPU's memory, nor know that the bytes before the last have landed.
  static Notice notice_of(const Plan& plan, const Flow& flow) {
    if (flow.is_one_sided()) return Notice::none;
    const bool gpu = plan.client_memory == Memory::cuda || plan.server_memory == Memory::cuda;
    const bool writes = flow.queues.value().operation == Operation::write;
    return writes && !flow.verify && !gpu ? Notice::memory : Notice::completion;
  }
};

}  // namespace weir::link::rdma

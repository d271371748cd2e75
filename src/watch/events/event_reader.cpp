#include "watch/events/event_reader.hpp"

#include <queue>

namespace weir::watch {

void EventReader::read_until(Nanos time) {
  using Next = std::pair<Nanos, std::size_t>;
  std::priority_queue<Next, std::vector<Next>, std::greater<>> fronts;
  const auto look_at = [&](std::size_t ring) {
    const std::span<const std::byte> record = events_.rings()[ring].front();
    if (record.empty()) return;
    const Nanos when = time_of(record);
    if (when <= time) fronts.emplace(when, ring);
  };
  for (std::size_t ring = 0; ring < events_.rings().size(); ++ring) look_at(ring);
  while (!fronts.empty()) {
    const std::size_t ring = fronts.top().second;
    fronts.pop();
    parser_.take(events_.rings()[ring].front(), PerfEvents::holds_stacks(ring));
    events_.rings()[ring].pop();
    look_at(ring);
  }
}

void EventReader::sample_sparsely(bool is_sparse) {
  // Again and again while it is so, since each exec turns the usual sampler on.
  if (std::exchange(parser_.is_sparse, is_sparse) || is_sparse) events_.sample_sparsely(is_sparse);
}

std::uint64_t EventReader::stop() {
  events_.stop();
  return std::max(parser_.lost, events_.lost().value_or(0));
}

}  // namespace weir::watch

#include "watch/analysis/graph.hpp"

#include <algorithm>

namespace weir::watch {

std::size_t span_after(const Spans& spans, Nanos time) {
  return static_cast<std::size_t>(std::ranges::upper_bound(spans, time, {}, &Span::end) -
                                  spans.begin());
}

void cut_spans(Spans& spans, std::vector<Nanos> times) {
  if (times.empty()) return;
  std::ranges::sort(times);
  Spans cut;
  cut.reserve(spans.size());
  auto time = times.begin();
  for (Span span : spans) {
    for (; time != times.end() && *time < span.end; ++time) {
      if (*time <= span.start || span.state == Span::State::dependent) continue;
      cut.push_back(span);
      cut.back().end = span.start = *time;
    }
    cut.push_back(span);
  }
  spans = std::move(cut);
}

IntervalIndex::IntervalIndex(const Window& window, std::vector<Interval> intervals)
    : start_(window.start),
      width_((window.end - window.start) / (std::ssize(intervals) / 4 + 1) + 1),
      intervals_(std::move(intervals)),
      buckets_(intervals_.size() / 4 + 1) {
  for (std::uint32_t index = 0; index < intervals_.size(); ++index) {
    const std::size_t last = bucket_of(intervals_[index].end);
    for (std::size_t at = bucket_of(intervals_[index].start); at <= last; ++at) {
      buckets_[at].push_back(index);
    }
  }
}

std::size_t IntervalIndex::bucket_of(Nanos time) const {
  return static_cast<std::size_t>(
      std::clamp<Nanos>((time - start_) / width_, 0, std::ssize(buckets_) - 1));
}

const std::vector<IntervalIndex::Interval>& IntervalIndex::between(Nanos from, Nanos to) {
  found_.clear();
  for (std::size_t at = bucket_of(from); at <= bucket_of(to); ++at) {
    for (const std::uint32_t index : buckets_[at]) {
      const Interval& one = intervals_[index];
      if (one.start < to && one.end > from && bucket_of(std::max(one.start, from)) == at) {
        found_.push_back(one);
      }
    }
  }
  return found_;
}

}  // namespace weir::watch

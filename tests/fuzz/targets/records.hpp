/// perf's records, and the analysis of what they tell, however many are missing or wrong. On each
/// line are a record's type, its flags, the microseconds since the last, its thread, and its fields
/// as 32-bit words. The flag 1 puts a sample into a ring of stacks.
#pragma once

#include <cmath>
#include <sstream>

#include "oracle.hpp"
#include "watch/analysis/findings.hpp"
#include "watch/events/record_parser.hpp"

namespace weir::fuzz::records {

inline constexpr unsigned structured_eighths = 4;

inline void take_line(std::string_view line, watch::RecordParser& parser, watch::Nanos& now) {
  std::istringstream numbers{std::string{line}};
  std::array<std::uint32_t, 4> head{};
  for (std::uint32_t& number : head) numbers >> number;
  const auto [type, flags, delay, thread] = head;
  now += delay % 1'000'000 * watch::microsecond;
  // Threads 10 to 19 are of process 10, and so on.
  const std::array stamp{thread / 10 * 10, thread, static_cast<std::uint32_t>(now),
                         static_cast<std::uint32_t>(now >> 32)};
  std::vector<std::uint32_t> words{type, flags & 0xFFFFU};
  if (type == PERF_RECORD_SAMPLE) words.insert(words.end(), stamp.begin(), stamp.end());
  for (std::uint32_t word = 0; numbers >> word;) words.push_back(word);
  if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
    words.resize(6);
    words.insert(words.end(), stamp.begin() + 2, stamp.end());
  }
  if (type != PERF_RECORD_SAMPLE) words.insert(words.end(), stamp.begin(), stamp.end());
  parser.take(as_bytes(std::span{words}), (flags & 1U) != 0);
}

inline void run(std::string_view input) {
  watch::ThreadLog log{{.first_window = 60, .later_window = 30, .windows = 4}};
  watch::Unwinder unwinder;
  const watch::SchedulerTracepoints fields{1, 2, 0, 4, 8, 8};
  watch::RecordParser parser{{fields, true, true, watch::millisecond}, log, unwinder};
  watch::Recording recording{
      .sight = input.size() % 2 == 0 ? watch::Sight::wakeups : watch::Sight::switches, .root = 10};
  watch::Nanos now = 1;
  while (!input.empty()) {
    take_line(take_until(input, "\n"), parser, now);
    log.advance(now);
  }
  log.finish(now + 1, recording);
  recording.tree = unwinder.call_tree();
  for (const watch::Prospect& one : analyse(recording).prospects) {
    expect(one.path_share >= 0 && one.path_share < 1.001, "a share is of the whole");
    expect(std::isfinite(one.gain_from_a_fifth.value_or(0)), "a gain is a number");
  }
}

}  // namespace weir::fuzz::records

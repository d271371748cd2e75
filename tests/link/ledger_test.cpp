#include "link/engine/ledger.hpp"

#include <set>

#include "link/engine/jitter.hpp"
#include "properties.hpp"

namespace weir::link {
namespace {

TEST(Ledger, ADuplicateDoesNotCancelALoss) {
  Ledger ledger;
  for (const std::uint64_t sequence : {0U, 1U, 1U, 3U}) ledger.record(sequence);
  EXPECT_EQ(ledger.received(), 3);
  EXPECT_EQ(ledger.duplicates(), 1);
  EXPECT_EQ(ledger.reordered(), 0);
}

TEST(Ledger, StaysRightAcrossTwoToThe31stAnd32nd) {
  Ledger ledger;
  std::uint64_t edges = 0;
  for (const std::uint64_t edge : {std::uint64_t{1} << 31, std::uint64_t{1} << 32}) {
    ledger.record(ledger.next(), edge - 1 - ledger.next());
    ledger.record(edge + 1, 10);  // edge - 1 comes late, and edge never.
    ledger.record(edge - 1);
    ledger.record(edge - 2);
    ++edges;
    EXPECT_EQ(ledger.received(), edge + 11 - edges);
    EXPECT_EQ(ledger.reordered(), edges);
    EXPECT_EQ(ledger.duplicates(), edges);
  }
}

TEST(Ledger, AgreesWithASetOfEverythingSeen) {
  expect_property([] {
    constexpr std::uint64_t horizon = 128;
    Ledger ledger(horizon);
    std::set<std::uint64_t> seen;
    std::uint64_t next = 0, duplicates = 0, reordered = 0, too_late = 0;
    for (int step = 0; step < 30; ++step) {
      const auto first =
          std::max<std::uint64_t>(next + *rc::gen::inRange<std::uint64_t>(0, 500), 200) - 200;
      const auto count = *rc::gen::inRange<std::uint64_t>(1, 200);
      const std::size_t before = seen.size();
      for (std::uint64_t sequence = first; sequence < first + count; ++sequence) {
        if (sequence + horizon < next) {
          ++too_late;
        } else if (!seen.insert(sequence).second) {
          ++duplicates;
        } else if (sequence < next) {
          ++reordered;
        }
        next = std::max(next, sequence + 1);
      }
      RC_ASSERT(ledger.record(first, count) == seen.size() - before);
    }
    RC_ASSERT(ledger.received() == seen.size());
    RC_ASSERT(ledger.duplicates() == duplicates);
    RC_ASSERT(ledger.reordered() == reordered);
    RC_ASSERT(ledger.too_late() == too_late);
  });
}

TEST(Jitter, FollowsRfc3550AcrossAWrapOfTheStamps) {
  Jitter jitter;
  constexpr std::uint32_t start = 0xFFFF'FF00;
  jitter.record(start, 5'000);
  EXPECT_FALSE(jitter.last());
  jitter.record(start + 1'000, 7'600);  // 1,600 ns slower: J = 1600 / 16.
  jitter.record(start + 1'000, 9'999);  // The same send.
  EXPECT_DOUBLE_EQ(jitter.last().value().count(), 100e-9);
  jitter.record(start + 2'000, 8'600);  // As slow: J loses a sixteenth.
  EXPECT_DOUBLE_EQ(jitter.last().value().count(), 93.75e-9);
  EXPECT_DOUBLE_EQ(jitter.mean().value().count(), 96.875e-9);
}

}  // namespace
}  // namespace weir::link

#include "core/kind.hpp"

#include <gmock/gmock.h>

namespace weir {
namespace {

enum class DiskLimit { seeks, bandwidth };

struct DiskKind : Kind {
  DiskKind() : Kind("disk") {}
  Metric<BitRate> read{metrics, "read_bits_per_second", {.better = Better::higher}};
  Metric<Nanoseconds> seek{metrics, "seek_ns"};
  Parameter<std::uint32_t> depth{parameters, "depth"};
  Detail<DiskLimit> limit{
      details,
      "limit",
      {.words = {{DiskLimit::seeks, "seeks"}, {DiskLimit::bandwidth, "bandwidth"}}}};
};

template <class Key, class T>
constexpr bool takes = requires(const Key& key, Run& run, T value) {
  key.set(run, value);
};

static_assert(takes<Metric<BitRate>, BitRate> && takes<Metric<Nanoseconds>, Seconds>);
static_assert(!takes<Metric<BitRate>, MessageRate> && !takes<Metric<BitRate>, double>);
static_assert(!takes<Metric<Nanoseconds>, double> && !takes<Detail<DiskLimit>, const char*>);

TEST(Kind, StoresTypedValuesInTheUnitsOfTheirKeys) {
  const DiskKind disk;
  weir::Run run;
  disk.read.set(run, BitRate{8e9});
  disk.seek.set(run, Seconds{0.002});
  disk.limit.set(run, DiskLimit::bandwidth);
  EXPECT_EQ(run.metrics.number("read_bits_per_second"), 8e9);
  EXPECT_EQ(run.metrics.better().at("read_bits_per_second"), Better::higher);
  EXPECT_EQ(run.metrics.number("seek_ns"), 2e6);
  EXPECT_EQ(run.details.at("limit").text(), "bandwidth");
  EXPECT_EQ(disk.limit.of(run), DiskLimit::bandwidth);
}

TEST(Kind, ReadsWhatDoesNotFitAsNothing) {
  const DiskKind disk;
  for (const Value& depth : {Value{"4"}, Value{-1}, Value{std::int64_t{1} << 40}, Value{}}) {
    EXPECT_FALSE(disk.depth.of({.parameters = {{"depth", depth}}}));
  }
  EXPECT_FALSE(disk.limit.of({.details = {{"limit", "a later word"}}}));
}

TEST(Kind, RefusesAKeyThatEndsInAnotherUnit) {
  MetricSet set;
  EXPECT_THROW(Metric<Seconds>(set, "wait_ns"), std::logic_error);
}

TEST(Fields, OneIsAssignedFromAnotherWhileTheyGrow) {
  const std::string text(100, 'x');
  Fields fields{{"0", text}};
  for (int key = 1; key < 100; ++key) fields[std::to_string(key)] = fields[std::to_string(key - 1)];
  EXPECT_EQ(fields.at("99").text(), text);
}

TEST(Fields, KeepTheirOrderWhateverIsErased) {
  Fields fields;
  for (int key = 0; key < 30; ++key) fields[std::to_string(key)] = key;
  for (int key = 0; key < 28; ++key) {
    if (key != 13) fields.erase(std::to_string(key));
  }
  fields["0"] = 0;
  for (const Fields& same : {fields, Fields{std::move(fields)}}) {
    std::string keys;
    for (const auto& [key, value] : same) keys += key + ' ';
    EXPECT_EQ(keys, "13 28 29 0 ");
    EXPECT_EQ(same.size(), 4U);
  }
}

TEST(Fields, OneIsAssignedFromItsOwnPart) {
  const std::string text(100, 'x');
  Fields fields{{"outer", Fields{{"inner", Fields{{"text", text}}}}}};
  fields["outer"] = fields["outer"].fields().at("inner");
  EXPECT_EQ(fields.at("outer").fields().at("text").text(), text);
}

}  // namespace
}  // namespace weir

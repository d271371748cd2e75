#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "link/kind/keys.hpp"
#include "link/kind/slice.hpp"

namespace weir::link {
namespace {

using testing::HasSubstr;

/// Every key of the kind holds `value`, but for the metric that is `missing`.
weir::Run run_of(const Kind& kind, const Value& value, const MetricKey* missing = nullptr) {
  weir::Run run{.kind = std::string{kind.name}, .name = "stored"};
  for (const Key* key : kind.parameters.all()) run.parameters[*key] = value;
  for (const Key* key : kind.details.all()) run.details[*key] = value;
  for (const MetricKey* key : kind.metrics.all()) {
    if (key != missing) run.metrics.set(*key, 7.5);
  }
  return run;
}

TEST(LinkConsole, TakesRunsWithKeysMissingOrOfAnotherType) {
  for (const Kind* kind :
       std::array<const Kind*, 3>{&throughput_kind(), &latency_kind(), &capacity_kind()}) {
    Result result{.runs = {{.kind = std::string{kind->name}, .name = "bare"}}};
    for (const Value& value : {Value{}, Value{-1}, Value{"text"}, Value{List{"text", Fields{}}},
                               Value{Fields{{"key", "text"}}}}) {
      result.runs.push_back(run_of(*kind, value));
    }
    for (const MetricKey* missing : kind->metrics.all())
      result.runs.push_back(run_of(*kind, 2, missing));
    EXPECT_THAT(to_console(result), testing::StartsWith("bare    "));
    EXPECT_THAT(to_console(result, {.in_ticks = true}), HasSubstr("text text on text"));
    EXPECT_THAT(to_key_values(result), HasSubstr("RX complete: stream=total name=bare"));
  }
}

TEST(LinkConsole, CountsRoundTripsInPacketsAlsoWhenNoneCame) {
  EXPECT_EQ(describe_slice({.traffic = "round trips"}), "0 pps");
}

TEST(LinkConsole, DoesNotPassOffAMissingLossAsNone) {
  const ThroughputKind& keys = throughput_kind();
  EXPECT_THAT(to_console({.runs = {run_of(keys, {}, &keys.lost_percent)}}),
              HasSubstr("lost unknown"));
}

}  // namespace
}  // namespace weir::link

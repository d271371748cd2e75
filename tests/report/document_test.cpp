#include <weir/report.hpp>

#include <cmath>

#include <gtest/gtest.h>

namespace weir {
namespace {

Result full_result() {
  Run run{"latency",
          "caf\xC3\xA9 \"1\"",
          Status::invalid,
          {"A note."},
          {{"size", 64}, {"cpus", List{0, 1}}}};
  run.metrics.set("sent_bytes", (std::int64_t{1} << 60) + 1);
  run.metrics.set("rtt_p50_ns", 0.1, Better::lower);
  run.metrics.set_absent("jitter_ns", "a reason");
  run.samples["rtt_ns"] = {3, 1.25, 2};
  Distribution& distribution = run.distributions["rtt_ns"];
  distribution.scale = 0.385;
  for (const std::int64_t value : {100'001, 100'002, 500'000, 9'000'001})
    distribution.histogram.record(value);
  run.repeat = 2;
  run.process_id = 77;
  run.details["drops"] = Fields{{"qdisc", 3}};
  return {{{"host_name", "h"}}, {run}};
}

TEST(Document, ReadsBackWhole) {
  const std::string text = to_json(full_result());
  const Result result = from_json(text);
  EXPECT_EQ(to_json(result), text);
  const weir::Run& run = result.runs.at(0);
  EXPECT_EQ(run.metrics.values().at("sent_bytes").integer(), (std::int64_t{1} << 60) + 1);
  EXPECT_EQ(run.metrics.better().at("rtt_p50_ns"), Better::lower);
  EXPECT_EQ(run.distributions.at("rtt_ns").histogram.max(), 9'000'001);
  EXPECT_EQ(run.details.at("drops").fields().at("qdisc").integer(), 3);
}

TEST(Document, StoresWhatIsNotANumberAsAbsent) {
  Result result = full_result();
  result.runs[0].metrics.set("rate", NAN);
  const Metrics metrics = from_json(to_json(result)).runs.at(0).metrics;
  EXPECT_FALSE(metrics.number("rate"));
  EXPECT_NE(metrics.absent().find("rate"), nullptr);
}

TEST(Document, RefusesWhatIsNotOne) {
  for (const char* text : {"", "[]", R"({"schema_version": 2, "environment": {}, "runs": []})",
                           R"({"schema_version": 1, "environment": {}, "runs": [{}]})",
                           R"({"schema_version": 1, "environment": {}, "runs": [], "runs": []})"}) {
    EXPECT_THROW(from_json(text), InputError) << text;
  }
}

}  // namespace
}  // namespace weir

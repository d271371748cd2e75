#include <weir/sweep.hpp>

#include <unistd.h>

#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "report/console/table.hpp"
#include "report/model/measurement.hpp"
#include "sweep/schedule.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

TEST(Sweep, TheBuiltInPlansAreSoundAndTheSurveyIsPlannedForUnderAMinute) {
  for (const char* plan : {"platform", "loss"}) EXPECT_GT(list_sweep({plan}).size(), 10);
  Seconds time{};
  for (const SweepCell& cell : list_sweep({})) time += cell.time;
  EXPECT_LT(time.count(), 50);
}

TEST(Sweep, AProgramRunsOneThroughTheLibraryAlone) {
  const fs::path scratch = fs::temp_directory_path() / ("weir-sweep-" + std::to_string(getpid()));
  fs::create_directories(scratch);
  write_file(scratch / "plan.toml", "repeats = 2\n[a]\ncommand = 'latency'\ncount = 10");
  std::size_t done = 0;
  const SweepResult sweep =
      run_sweep({.plan = scratch / "plan.toml", .folder = scratch / "out"},
                {.on_progress = [&](const SweepProgress& progress) { done = progress.done; }});
  EXPECT_EQ(done, 1);
  EXPECT_EQ(sweep.result.runs.at(1).metrics.number("sent_packets"), 10);
  EXPECT_NE(sweep.result.runs.at(1).process_id, getpid());
  EXPECT_TRUE(fs::exists(sweep.report));
  fs::remove_all(scratch);
}

TEST(Sweep, TheSummaryGivesMeansTroublesLimitsAndThePath) {
  SweepResult sweep{.limits = {{"udp", LimitCheck::Outcome::missed, "too slow"}},
                    .report = "/r/report.html"};
  for (const double rate : {0.99e9, 1e9, 1.01e9}) {
    sweep.result.runs.push_back({"throughput", "udp"});
    sweep.result.runs.back().metrics.set("received_bits_per_second", rate);
  }
  sweep.result.runs.push_back({"program", "mine\033", Status::failed, {"It broke."}});
  EXPECT_EQ(to_console(sweep),
            "Measurement     Received        Runs\n"
            "udp          1.00 Gbit/s ±2.5%     3\n\n"
            "Measurement\n"
            "mine?        1 of 1 FAILED\n\n" +
                report::paragraph(report::interval_key) +
                "\n"
                "mine?: It broke.\n\n"
                "Limits: 0 of 1 met\n"
                "MISSED  udp  too slow\n\n"
                "Report: /r/report.html\n");
}

TEST(Sweep, DurationsReadAsPeopleSayThem) {
  EXPECT_EQ(sweep::format_duration(Seconds{0.42}), "0.4 s");
  EXPECT_EQ(sweep::format_duration(Seconds{59.6}), "1 min 0 s");
  EXPECT_EQ(sweep::format_duration(Seconds{7799}), "2 h 10 min");
}

}  // namespace
}  // namespace weir

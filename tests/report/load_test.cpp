#include <cstdlib>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <weir/report.hpp>

namespace weir {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Loading : public testing::Test {
 protected:
  Loading() {
    std::string pattern = fs::temp_directory_path() / "weir-load-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  ~Loading() override { fs::remove_all(folder); }

  void save(const fs::path& name, const Fields& environment, const std::string& run_names) const {
    Result result{environment};
    for (const char letter : run_names) result.runs.push_back({"program", {letter}});
    fs::create_directories((folder / name).parent_path());
    write_file(folder / name, to_json(result));
  }

  static std::string names_in(const Result& result) {
    std::string names;
    for (const weir::Run& run : result.runs) names += run.name;
    return names;
  }

  fs::path folder;
};

TEST_F(Loading, TakesASweepsCellsInOrderUntilItHasEnded) {
  save("environment.json", {{"host_name", "client"}}, "");
  save("cells/002.json", {{"server", Fields{{"host_name", "far"}}}}, "c");
  save("cells/001.json", {}, "ab");
  write_file(folder / "cells/.draft.json", "{");
  const Result unfinished = load_result(folder);
  EXPECT_EQ(names_in(unfinished), "abc");
  EXPECT_EQ(unfinished.environment.at("host_name").text(), "client");
  EXPECT_EQ(unfinished.environment.at("server").fields().at("host_name").text(), "far");

  save("result.json", {}, "z");
  EXPECT_EQ(names_in(load_result(folder)), "z");
}

TEST_F(Loading, KeepsTheOrderOfManyFilesAndNamesTheFirstBadOne) {
  std::string names;
  for (int index = 100; index < 300; ++index) {
    names += static_cast<char>('a' + index % 26);
    const Fields passing{{"memory", Fields{{"available_bytes", index}}}};
    save(std::to_string(index) + ".json", passing, {names.back()});
  }
  EXPECT_EQ(names_in(load_result(folder)), names);
  write_file(folder / "170.json", "{");
  write_file(folder / "210.json", "{");
  EXPECT_THAT([&] { load_result(folder); }, ThrowsMessage<InputError>(HasSubstr("170.json")));
}

TEST_F(Loading, NeverJoinsRunsFromDifferentSystems) {
  save("all/a.json", {{"cpu", Fields{{"governor", "performance"}}}}, "a");
  save("all/b.json", {{"cpu", Fields{{"governor", "powersave"}}}}, "b");
  save("all/c.json", {{"cpu", Fields{{"governor", "performance"}}}}, "c");
  EXPECT_THAT([&] { load_result(folder / "all"); },
              ThrowsMessage<InputError>(HasSubstr("different systems")));
  const std::vector<NamedResult> inputs = load_inputs(std::vector{folder / "all/"});
  ASSERT_EQ(inputs.size(), 2U);
  EXPECT_EQ(inputs[0].label + ' ' + names_in(inputs[0].result), "all/a ac");
  EXPECT_EQ(inputs[1].label + ' ' + names_in(inputs[1].result), "all/b b");
}

TEST_F(Loading, GivesEachInputItsOwnLabel) {
  for (const char* name : {"old/result.json", "new/result.json", "other.json"}) save(name, {}, "a");
  const std::vector<NamedResult> inputs = load_inputs(
      std::vector{folder / "old/result.json", folder / "new/result.json", folder / "other.json"});
  EXPECT_EQ(inputs[0].label, folder / "old/result.json");
  EXPECT_EQ(inputs[1].label, folder / "new/result.json");
  EXPECT_EQ(inputs[2].label, "other");
}

TEST_F(Loading, LeavesOutSamplesOnlyWhenAsked) {
  Result result{{}, {{"latency", "a"}}};
  result.runs[0].samples["rtt_ns"] = {1, 2};
  write_file(folder / "a.json", to_json(result));
  EXPECT_EQ(load_result(folder / "a.json").runs.at(0).samples.size(), 1U);
  EXPECT_TRUE(load_result(folder / "a.json", Keep::figures).runs.at(0).samples.empty());
}

TEST(GoogleBenchmark, ReadsSkipsAndFallsBackOnTheMean) {
  const Result result = from_google_benchmark(R"({"context": {}, "benchmarks": [
    {"name": "a", "skipped": true, "skip_message": "no GPU", "real_time": 0},
    {"name": "b_mean", "run_name": "b", "run_type": "aggregate", "aggregate_name": "mean",
     "iterations": 3, "real_time": 2, "cpu_time": NaN, "time_unit": "s"},
    {"name": "b_stddev", "run_name": "b", "run_type": "aggregate", "aggregate_name": "stddev"}]})");
  ASSERT_EQ(result.runs.size(), 2U);
  EXPECT_EQ(result.runs[0].status, Status::failed);
  EXPECT_THAT(result.runs[0].notes.at(0), HasSubstr("no GPU"));
  EXPECT_TRUE(result.runs[0].metrics.values().empty());
  EXPECT_EQ(result.runs[1].metrics.number("real_time_ns"), 2e9);
  EXPECT_EQ(result.runs[1].metrics.better().at("real_time_ns"), Better::lower);
  EXPECT_EQ(result.runs[1].metrics.number("cpu_time_ns"), std::nullopt);
  EXPECT_EQ(result.runs[1].metrics.number("iterations"), std::nullopt);
}

// Four threads, each of which takes 1 µs for an item, as each version reports them.
TEST(GoogleBenchmark, GivesThreadsOneMeaningInEveryVersion) {
  const auto expect_same = [](const char* library, const char* clock, int real, int cpu, int rate) {
    const Metrics metrics =
        from_google_benchmark(
            fmt::format(
                R"({{"context": {{"library_version": "{}"}}, "benchmarks": [{{"name": "a{}/threads:4",
        "threads": 4, "iterations": 4, "real_time": {}, "cpu_time": {}, "items_per_second": {}e6}}]}})",
                library, clock, real, cpu, rate))
            .runs.at(0)
            .metrics;
    EXPECT_EQ(metrics.number("real_time_ns"), 1000) << library << clock;
    EXPECT_EQ(metrics.number("cpu_time_ns"), 1000) << library << clock;
    EXPECT_EQ(metrics.number("items_per_second"), 4e6) << library << clock;
  };
  expect_same("", "", 250, 1000, 1);
  expect_same("v1.8.5", "/real_time", 250, 1000, 4);
  expect_same("v1.9.0", "/real_time", 1000, 1000, 1);
  expect_same("v1.9.4-12-gabcdef", "", 1000, 1000, 1);
  expect_same("v1.9.5", "", 1000, 1000, 4);
  expect_same("v1.9.10", "", 1000, 1000, 4);
  expect_same("weir 0.1.0", "", 1000, 1000, 4);
}

TEST(GoogleBenchmark, RefusesAnUnknownTimeUnit) {
  EXPECT_THAT(
      [] {
        from_google_benchmark(R"({"benchmarks": [{"name": "a", "iterations": 1, "real_time": 1,
                                                  "cpu_time": 1, "time_unit": "min"}]})");
      },
      ThrowsMessage<InputError>(HasSubstr("benchmark 1: the time unit \"min\"")));
}

}  // namespace
}  // namespace weir

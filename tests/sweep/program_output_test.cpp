#include "sweep/program_output.hpp"

#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "properties.hpp"
#include "report/json.hpp"

namespace weir::sweep {
namespace {

std::string metrics_of(std::string_view output) {
  return json::write(read_program_output(output).at(0).metrics.values());
}

TEST(ProgramOutput, LabelsKeepLikeNamesApart) {
  EXPECT_EQ(metrics_of("Starting.\nTX complete: port=eth packets=5 gbps=1.5\n"
                       "RX complete: packets=4\nplain=-2e3\n"),
            R"({"tx_complete_packets":5,"tx_complete_gbps":1.5,"rx_complete_packets":4,)"
            R"("plain":-2000.0})");
}

TEST(ProgramOutput, ReadsLinesAsProgramsPrintThem) {
  EXPECT_EQ(metrics_of("\xEF\xBB\xBF[rx] a=1, b=+2;c=3\r\nelapsed time = 4\r====\nTX:d= e=5"),
            R"({"rx_a":1,"rx_b":2,"rx_c":3,"elapsed_time":4,"tx_e":5})");
  EXPECT_EQ(metrics_of("lat_µs=5"), R"({"lat_µs":5})");
  EXPECT_EQ(metrics_of("n=9007199254740993"), R"({"n":9007199254740993})");
}

TEST(ProgramOutput, WhatIsNotPlainlyANumberIsAbsent) {
  const weir::Run run = read_program_output("ok=1 time=12ms count=1,234 ratio=nan big=1e999").at(0);
  EXPECT_EQ(run.metrics.values().size(), 1);
  EXPECT_EQ(run.metrics.absent().size(), 4);
  EXPECT_EQ(run.metrics.absent().at("count"), "\"1,234\" is not a plain number");
}

TEST(ProgramOutput, TheLastValueCountsAndANoteSaysSo) {
  const weir::Run run = read_program_output("a=1 b=1\na=2 b=1\n").at(0);
  EXPECT_EQ(run.metrics.number("a"), 2);
  EXPECT_THAT(run.notes, testing::ElementsAre(testing::HasSubstr("several values for a;")));
}

TEST(ProgramOutput, ReadsGoogleBenchmarkAfterAGreeting) {
  const auto runs = read_program_output(R"(Hello
{"context": {}, "benchmarks": [{"name": "BM_a/8", "run_type": "iteration", "iterations": 5,
 "real_time": 2, "cpu_time": 1, "time_unit": "us", "odd": NaN}]})");
  ASSERT_EQ(runs.size(), 1);
  EXPECT_EQ(runs[0].kind, "micro");
  EXPECT_EQ(runs[0].metrics.number("real_time_ns"), 2000);
}

TEST(ProgramOutput, RefusesOutputWithNoFiguresOrTooMany) {
  std::string many;
  for (std::size_t name = 0; name <= max_program_metrics; ++name) {
    many += "n" + std::to_string(name) + "=1\n";
  }
  for (const std::string& output :
       std::vector<std::string>{"", "mode=fast", R"({"benchmarks": [)", many}) {
    EXPECT_THROW(read_program_output(output), InputError) << output.substr(0, 20);
  }
}

TEST(ProgramOutput, AnyBytesGiveRunsThatCanBeStoredAndReadBack) {
  expect_property([] {
    const auto letters = rc::gen::elementOf(std::string{"ab1.= =,:\n\xff\xfe"});
    const std::string output = "x=1\n" + *rc::gen::container<std::string>(letters);
    const Result result{{}, read_program_output(output)};
    RC_ASSERT(json::write(from_json(to_json(result)).runs.at(0).metrics.values()) ==
              json::write(result.runs[0].metrics.values()));
  });
}

TEST(ProgramOutput, AUnitOrDigitsAfterABlankMakeAValueAbsent) {
  const std::string output =
      "a=900 us b=1 234 567, c=-1.1 µs\nd=5 % e=2 (ms) f=1 g = 2 | h=3 (0.1%) i=4, done";
  EXPECT_EQ(metrics_of(output), R"({"f":1,"g":2,"h":3,"i":4})");
  const weir::Run run = read_program_output(output).at(0);
  EXPECT_EQ(run.metrics.absent().size(), 5);
  EXPECT_EQ(run.metrics.absent().at("b"), "\"1 234 567\" is not a plain number");
}

TEST(ProgramOutput, DropsColoursAndRefusesGoogleBenchmarksTable) {
  EXPECT_EQ(metrics_of("\033[0;32mTX\033[m \033[1mn=5\033[0m"), R"({"tx_n":5})");
  EXPECT_THAT(
      [] { read_program_output("Benchmark   Time   CPU   Iterations\nBM_a 1 ns 1 ns 9 hits=7"); },
      testing::ThrowsMessage<InputError>(testing::HasSubstr("--benchmark_format=json")));
}

}  // namespace
}  // namespace weir::sweep

// What only the Google Benchmark and Lua fronts ask of a session.

#include <gmock/gmock.h>

#include "micro/kind/command.hpp"
#include "micro/session/flags.hpp"
#include "micro/session/google_formats.hpp"
#include "micro/session/google_row.hpp"
#include "micro/session/round.hpp"
#include "report/json.hpp"

namespace weir::micro {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

GoogleRow row_with(const std::string& counters) {
  Run run{.kind = "micro"};
  run.metrics.set("iterations", 10);
  run.metrics.set("real_time_ns", 1500.0);
  run.metrics.set("cpu_time_ns", 1250.0);
  run.details["google_benchmark"] = Fields{{"label", "note"}, {"counters", json::read(counters)}};
  return row_of(run, {.run_name = "case", .time_unit = TimeUnit::us}, {.front = Front::google});
}

TEST(SuiteOptions, LeaveAGoogleSuiteItsOwnFlags) {
  std::vector<std::string> words{"suite", "--mine", "--benchmark_filter", "a", "-x",
                                 "--",    "--json"};
  const Options options = parse_options(words, {.front = Front::google});
  EXPECT_THAT(words, ElementsAre("suite", "--mine", "-x", "--", "--json"));
  EXPECT_EQ(options.filter, "a");
}

TEST(SuiteOptions, LeaveAMainOfItsOwnEveryFlagThatIsNotGoogles) {
  Options unused;
  const Arguments flags = suite_flags(unused);
  std::vector<std::string> typed{"suite", "--v", "--v=high", "-h", "++", "", "--benchmark_mine=1"};
  for (const DeclaredOption& flag : flags.options()) {
    if (flag.name().starts_with("--benchmark_")) continue;
    typed.insert(typed.end(), {flag.name(), flag.name() + "=x"});
  }
  std::vector<std::string> words = typed;
  words.insert(words.begin() + 2, {"--weir_out", "a.json", "--v=1", "--benchmark_filter=x"});
  const Options options = parse_options(words, {.front = Front::google, .own_main = true});
  EXPECT_EQ(words, typed);
  EXPECT_THAT(options.destination.files, ElementsAre("a.json"));
  EXPECT_EQ(options.verbosity, 1);
  EXPECT_FALSE(options.in_process);
}

TEST(SuiteOptions, TakeThePrefixInEveryKindOfSuite) {
  for (const Options& defaults : {Options{}, Options{.front = Front::google},
                                  Options{.front = Front::google, .own_main = true}}) {
    std::vector<std::string> words{"suite", "--weir_in_process",        "--weir-quick",
                                   "data",  "--weir_timeout=1",         "--weir-timeout",
                                   "2",     "--weir_compare-max-time=3"};
    const Options options = parse_options(words, defaults);
    EXPECT_THAT(words, ElementsAre("suite", "data"));
    EXPECT_TRUE(options.in_process && options.quick);
    EXPECT_EQ(options.timeout, Seconds{2});
    EXPECT_EQ(options.comparison.max_time, Seconds{3});
    words.emplace_back("--weir_ot=a.json");
    EXPECT_THROW(parse_options(words, defaults), InputError);
  }
}

TEST(Round, StoresNamesakesApartAndLeavesGoogleItsNames) {
  const Options options{.front = Front::google};
  Round round({{.name = "a"}, {.name = "a"}}, options, 0, {});
  EXPECT_EQ(round.advance()->name, "a");
  EXPECT_EQ(round.advance()->name, "a #2");
  EXPECT_EQ(round.blank_row(1).run_name, "a");
}

TEST(SuiteCommand, OfAlternativesChoosesBothAndKeepsTheProgramsOwnFlags) {
  EXPECT_THAT(alternatives_command({.name = "new vs old"},
                                   {"suite", "--json", "--data", "x", "--compare-max-time", "1"}),
              ElementsAre("suite", "--data", "x", "--benchmark_filter=^new$|^old$",
                          "--compare-max-time=1"));
}

TEST(SuiteOptions, LetAPrecisionBeatAFrontsDefaultTime) {
  const auto min_time = [](std::vector<std::string> words) {
    return parse_options(words, {.goal = {.min_time = Seconds{4}}}).goal.min_time;
  };
  EXPECT_EQ(min_time({"suite"}), Seconds{4});
  EXPECT_EQ(min_time({"suite", "--precision=2%"}), std::nullopt);
  EXPECT_EQ(min_time({"suite", "--benchmark_min_time=2", "--precision=2%"}), Seconds{2});
}

TEST(GoogleJson, StaysStrictWhateverTheCounters) {
  const GoogleRow row = row_with(R"([{"name": "odd", "value": null, "non_finite": "nan"},
                               {"name": "real_time", "value": 7}])");
  std::vector<GoogleRow> rows = statistics_of(std::vector{row, row}, {});
  rows.push_back(row);
  const Value document = json::read(to_google_json({}, rows));
  const List& entries = document.fields().at("benchmarks").list();
  ASSERT_EQ(entries.size(), 5U);
  for (const Value& entry : entries) EXPECT_TRUE(entry.fields().at("odd").is_null());
  EXPECT_EQ(entries.back().fields().at("real_time").number(), 1.5);
  EXPECT_EQ(entries.back().fields().at("counter_real_time").number(), 7);
}

TEST(GoogleTable, WritesCountersWithTheirPrefixes) {
  const GoogleRow row = row_with(R"([{"name": "a", "value": 2048, "flags": 1, "one_k": 1024},
                               {"name": "b", "value": 0.00025, "flags": 2147483649},
                               {"name": "c", "value": -1500}, {"name": "d", "value": 0}])");
  EXPECT_THAT(GoogleTable(10, false).lines({&row, 1}),
              EndsWith("\ncase             1.50 us         1.25 us           10"
                       " a=2Ki/s b=250us c=-1.5k d=0 note\n"));
}

TEST(GoogleTable, RepeatsItsHeadingWhenTheColumnsChange) {
  const GoogleRow one = row_with(R"([{"name": "a", "value": 1}])");
  const GoogleRow other = row_with(R"([{"name": "b", "value": 1}])");
  GoogleTable table(10, true);
  EXPECT_TRUE(table.lines({&one, 1}).starts_with("---"));
  EXPECT_TRUE(table.lines({&one, 1}).starts_with("case"));
  EXPECT_TRUE(table.lines({&other, 1}).starts_with("---"));
}

}  // namespace
}  // namespace weir::micro

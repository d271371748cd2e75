#include <algorithm>
#include <set>

#include <gmock/gmock.h>

#include "properties.hpp"
#include "report/model/report.hpp"

namespace weir::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Runs = std::vector<weir::Run>;

weir::Run link_run(const std::string& kind, const std::string& transport, int size,
                   const Fields& parameters, const Fields& metrics) {
  weir::Run run{.kind = kind,
                .name = transport + "/size:" + std::to_string(size),
                .parameters = {{"transport", transport}, {"size", size}, {"interface", "lo"}}};
  for (const auto& [key, value] : parameters) run.parameters[key] = value;
  for (const auto& [key, value] : metrics) run.metrics.set(key, value);
  return run;
}

weir::Run throughput(const std::string& transport, int size, double bits,
                     const Fields& parameters = {}) {
  return link_run(
      "throughput", transport, size, parameters,
      {{"received_bits_per_second", bits}, {"received_packets_per_second", bits / 8 / size}});
}

weir::Run spoiled(weir::Run run) {
  invalidate(run, "It stalled.");
  return run;
}

Report report_of(Runs runs) {
  return build_report(std::vector<NamedResult>{{"one", {{}, std::move(runs)}}});
}

template <class T>
T titled(const std::vector<T>& all, std::string_view title) {
  const auto found = std::ranges::find(all, title, &T::title);
  if (found == all.end()) throw std::out_of_range("nothing is titled " + std::string{title});
  return *found;
}

Headline::Figure headline(const Report& report, std::string_view title) {
  return titled(report.headlines, title).figures.at(0);
}

Cell cell(const Table& table, std::size_t row, std::string_view column) {
  const auto found = std::ranges::find(table.columns, column, &Table::Column::name);
  return table.rows.at(row).cells.at(static_cast<std::size_t>(found - table.columns.begin()));
}

std::vector<std::string> labels(const LineChart& chart) {
  std::vector<std::string> all;
  for (const auto& series : chart.series) {
    all.push_back(series.label + ": " + std::to_string(series.points.size()));
  }
  return all;
}

TEST(Headlines, AreTheBestMeanOfValidRunsAndSayWhereItCameFrom) {
  const Report report = report_of(
      {throughput("tcp", 64, 1e9), throughput("tcp", 1024, 9e9), throughput("tcp", 1024, 11e9),
       spoiled(throughput("tcp", 1024, 500e9)), spoiled(throughput("tcp", 2048, 900e9))});
  const Headline::Figure figure = headline(report, "TCP throughput");
  EXPECT_EQ(figure.value.text, "10.0 Gbit/s");
  EXPECT_EQ(figure.value.spread, "(0 to 22.7 Gbit/s)");  // Student's 12.7 for two values.
  EXPECT_EQ(figure.conditions, "tcp, 1 KiB, on lo");
  EXPECT_EQ(figure.basis, "mean of 2 runs, best of 2 settings");
}

TEST(Headlines, AreAbsentIfNoRunWasValid) {
  const auto figure = headline(report_of({spoiled(throughput("tcp", 64, 1e9))}), "TCP throughput");
  EXPECT_EQ(figure.value.text, "");
  EXPECT_THAT(figure.conditions, HasSubstr("No valid run"));
}

TEST(Headlines, CountOnlyPacketsThatExisted) {
  weir::Run batched = throughput("udp", 64, 50e9, {{"offload", true}});
  batched.details["packets_are_real"] = false;
  const Report report =
      report_of({batched, throughput("tcp", 1, 1e9), throughput("udp", 125, 300e6)});
  EXPECT_EQ(headline(report, "Packet rate").value.text, "300 kpps");
  EXPECT_EQ(headline(report, "UDP throughput").value.text, "300 Mbit/s");
}

TEST(Headlines, NeverPassOffAPacedRunAsTheBest) {
  const weir::Run paced = throughput("udp", 1472, 5e9, {{"rate_bits_per_second", 5e9}});
  const Report alone = report_of({paced});
  ASSERT_EQ(alone.headlines.size(), 1U);
  EXPECT_THAT(headline(alone, "UDP at a set rate").cautions,
              ElementsAre(HasSubstr("not the link's best")));
  EXPECT_EQ(headline(report_of({paced, throughput("udp", 64, 1e8)}), "UDP throughput").value.text,
            "100 Mbit/s");
}

TEST(Headlines, GiveCapacityAsALowerBoundUnlessEveryRepeatFoundAnUpperOne) {
  const auto capacity = [](const Fields& metrics) {
    return link_run("capacity", "udp", 64, {{"loss", 0}}, metrics);
  };
  const weir::Run bounded =
      capacity({{"capacity_low_bits_per_second", 1e9}, {"capacity_high_bits_per_second", 1.1e9}});
  const weir::Run open = capacity({{"capacity_low_bits_per_second", 2e9}});
  EXPECT_EQ(headline(report_of({bounded}), "No-drop rate").beside, "upper bound 1.10 Gbit/s");
  EXPECT_EQ(headline(report_of({bounded, open}), "No-drop rate").value.text, "≥ 1.50 Gbit/s");
}

TEST(Headlines, SayThatASearchStoppedAtItsRate) {
  weir::Run run =
      link_run("capacity", "dpdk", 64, {{"loss", 0}}, {{"capacity_low_bits_per_second", 1e9}});
  EXPECT_THAT(headline(report_of({run}), "No-drop rate").cautions, IsEmpty());
  run.details["verdict"] = Fields{{"limit", "rate"}};
  EXPECT_THAT(headline(report_of({run}), "No-drop rate").cautions,
              ElementsAre(HasSubstr("--rate")));
}

TEST(Headlines, KeepLatencyUnderLoadApart) {
  const Report report =
      report_of({link_run("latency", "tcp", 64, {}, {{"rtt_p50_ns", 9000}}),
                 link_run("latency", "tcp", 64, {{"load_size", 1472}}, {{"rtt_p50_ns", 5000}})});
  EXPECT_EQ(headline(report, "TCP round trip").value.text, "9.00 µs");
  EXPECT_EQ(headline(report, "TCP round trip under load").value.text, "5.00 µs");
}

TEST(Tables, MarkInvalidRunsAndGiveTheReason) {
  const Report report = report_of({throughput("tcp", 64, 1e9), spoiled(throughput("tcp", 64, 7e9)),
                                   spoiled(throughput("tcp", 128, 3e9))});
  const Table table = titled(report.sections, "Throughput").tables.at(0);
  EXPECT_EQ(table.rows.at(0).mark, "1 of 2 invalid");
  EXPECT_THAT(table.rows.at(0).notes, ElementsAre("Left out: It stalled."));
  EXPECT_EQ(cell(table, 0, "Received").text, "1.00 Gbit/s");
  EXPECT_EQ(table.rows.at(1).mark, "invalid");
  EXPECT_EQ(cell(table, 1, "Received").text, "3.00 Gbit/s");
}

TEST(Tables, DoNotAverageUnlikeRunsOfOneName) {
  const Report report = report_of(
      {throughput("udp", 64, 1e9, {{"batch", 1}}), throughput("udp", 64, 3e9, {{"batch", 32}})});
  const Table table = titled(report.sections, "Throughput").tables.at(0);
  EXPECT_EQ(cell(table, 0, "Measurement").text, "udp/size:64 (batch 1)");
  EXPECT_EQ(cell(table, 1, "Received").text, "3.00 Gbit/s");
}

TEST(Tables, KeepTheTwoDirectionsOfACellApart) {
  Runs runs{throughput("tcp", 64, 1e9, {{"bidirectional", true}, {"direction", "forward"}}),
            throughput("tcp", 64, 3e9, {{"bidirectional", true}, {"direction", "reverse"}})};
  for (weir::Run& run : runs) run.details["cell"] = Fields{{"section", "both"}};
  const Table table = titled(report_of(runs).sections, "Throughput").tables.at(0);
  EXPECT_EQ(cell(table, 0, "Received").text, "1.00 Gbit/s");
  EXPECT_THAT(cell(table, 1, "Measurement").text, HasSubstr("reverse"));
}

TEST(Tables, LeaveOutAPercentileThatIsOnlyTheMaximum) {
  const Report report = report_of(
      {link_run("latency", "tcp", 64, {},
                {{"received_packets", 100}, {"rtt_p99_ns", 2000}, {"rtt_p99_9_ns", 9000}})});
  const Section section = titled(report.sections, "Latency");
  EXPECT_EQ(cell(section.tables.at(0), 0, "p99").text, "2.00 µs");
  EXPECT_EQ(cell(section.tables.at(0), 0, "p99.9").why_absent, "too few samples");
  EXPECT_EQ(section.line_charts.at(0).series.at(0).points.size(), 1U);
  EXPECT_TRUE(section.line_charts.at(0).y.logarithmic);
}

TEST(Tables, GiveDropsAsAShareOfWhatWasSent) {
  weir::Run run = link_run("throughput", "udp", 64, {},
                           {{"sent_packets", 1000}, {"lost_packets", 30}, {"lost_percent", 3}});
  run.details["drops"] = Fields{{"qdisc", 10}, {"socket_buffer", 20}, {"protocol", 0}};
  const Section section = titled(report_of({run}).sections, "Drops by cause");
  EXPECT_THAT(section.bar_charts.at(0).parts, ElementsAre("socket buffer", "qdisc"));
  EXPECT_EQ(cell(section.tables.at(0), 0, "qdisc").text, "1.00%");
}

TEST(Tables, ShowAnyKindWithAbsentFiguresAbsent) {
  Runs runs{{.kind = "program", .name = "a"}, {.kind = "program", .name = "b"}};
  runs[0].metrics.set("wait_ns", 0);
  runs[1].metrics.set_absent("wait_ns", "it printed none");
  const Table table = titled(report_of(runs).sections, "program").tables.at(0);
  EXPECT_EQ(cell(table, 0, "wait_ns").text, "0 ns");
  EXPECT_EQ(cell(table, 1, "wait_ns").text, "");
  EXPECT_EQ(cell(table, 1, "wait_ns").why_absent, "it printed none");
}

TEST(Charts, JoinRunsWhoseBatchWeirChoseButNotRunsThatWereGivenOne) {
  Runs runs{throughput("udp", 64, 1e9, {{"batch", 64}}),
            throughput("udp", 9000, 2e9, {{"batch", 58}})};
  EXPECT_THAT(labels(titled(report_of(runs).sections, "Throughput").line_charts.at(0)),
              ElementsAre(": 2"));
  runs[1].details["command"] = List{"weir", "throughput", "--batch", "58"};
  EXPECT_THAT(titled(report_of(runs).sections, "Throughput").line_charts, IsEmpty());
}

TEST(Charts, NeverMixUnlikeOrInvalidRunsInALine) {
  expect_property([](const std::vector<std::uint8_t>& choices) {
    // The rate encodes the settings, so a line is sound if it is level and not at the invalid rate.
    Runs runs;
    for (const int choice : choices) {
      const weir::Run run =
          throughput((choice & 1) != 0 ? "udp" : "tcp", 64 << (choice >> 6), 1 + (choice & 7),
                     {{"streams", 1 + (choice & 2)}, {"offload", (choice & 4) != 0}});
      runs.push_back(run);
      if ((choice & 8) != 0) {
        runs.back() = spoiled(run);
        runs.back().metrics.set("received_bits_per_second", 99);
      }
    }
    for (const Section& section : report_of(runs).sections) {
      for (const LineChart& chart : section.line_charts) {
        if (chart.title != "Throughput against size") continue;
        std::set<std::string> distinct;
        for (const LineChart::Series& series : chart.series) {
          RC_ASSERT(distinct.insert(series.label).second);
          for (const auto& point : series.points) {
            RC_ASSERT(point.y == series.points.front().y && point.y < 99);
          }
        }
      }
    }
  });
}

TEST(Inputs, AppearSideBySideWithWhatDiffered) {
  const auto input = [](const char* label, const char* kernel, double bits) {
    return NamedResult{label,
                       {{{"kernel", Fields{{"release", kernel}}}},
                        {throughput("tcp", 64, bits), throughput("tcp", 128, 2 * bits)}}};
  };
  const Report report =
      build_report(std::vector{input("old", "6.1", 1e9), input("new", "6.8", 2e9)});
  const auto figures = titled(report.headlines, "TCP throughput").figures;
  EXPECT_EQ(figures.at(0).input + figures.at(0).value.text, "old2.00 Gbit/s");
  EXPECT_EQ(figures.at(1).input + figures.at(1).value.text, "new4.00 Gbit/s");
  const Section section = titled(report.sections, "Throughput");
  EXPECT_THAT(labels(section.line_charts.at(0)), ElementsAre("old: 2", "new: 2"));
  EXPECT_EQ(cell(section.tables.at(0), 1, "Input").text, "new");
  const Table differences = titled(titled(report.sections, "System").tables, "What differed");
  EXPECT_EQ(cell(differences, 0, "Setting").text, "kernel.release");
  EXPECT_EQ(cell(differences, 0, "new").text, "6.8");
}

/// The row of two inputs that have these figures, in so many processes each.
Table side_by_side(const std::vector<double>& before, const std::vector<double>& after,
                   int processes = 3) {
  std::vector<NamedResult> inputs{{"old"}, {"new"}};
  for (NamedResult& input : inputs) {
    for (const double figure : input.label == "old" ? before : after) {
      const auto repeat = std::ssize(input.result.runs);
      weir::Run& run = input.result.runs.emplace_back(weir::Run{"program", "a"});
      run.repeat = repeat;
      run.process_id = 1 + repeat % processes;
      run.metrics.set("wait_ns", figure);
    }
  }
  return titled(build_report(inputs).sections, "Side by side").tables.at(0);
}

TEST(SideBySide, TellsAChangeFromNoiseOnlyWithEnoughProcesses) {
  const auto verdict = [](const Table& table) {
    return cell(table, 0, "Ratio").text + ' ' + cell(table, 0, "Verdict").text;
  };
  EXPECT_EQ(verdict(side_by_side({100, 101, 99}, {95, 96, 94})), "×0.950 better, beyond the noise");
  EXPECT_EQ(verdict(side_by_side({100, 80, 120}, {95, 76, 114})), "×0.950 within the noise");
  EXPECT_EQ(verdict(side_by_side({100, 101, 99}, {95, 96, 94}, 1)),
            "×0.950 cannot be told from one process");
  EXPECT_EQ(verdict(side_by_side({100}, {130})), "×1.30 cannot be told from one run");
  EXPECT_THAT(verdict(side_by_side({100}, {300})), testing::EndsWith("beyond the noise"));
  EXPECT_EQ(verdict(side_by_side({0, 0, 0}, {50, 51, 52})), " worse, beyond the noise");
}

TEST(Tables, SayWhichRunANoteIsOfUnlessItIsTrueOfAll) {
  Runs runs(3, {.kind = "program", .name = "a"});
  runs[0].notes = {"Pinned.", "It reached 1.5 Gbit/s.", "Core 1 was busy.", "Core 2 was busy."};
  runs[1].notes = {"Pinned.", "It reached 1.7 Gbit/s.", "It swapped."};
  runs[2].notes = {"Pinned.", "It reached 1.9 Gbit/s.", "It swapped."};
  EXPECT_THAT(
      titled(report_of(runs).sections, "program").tables.at(0).rows.at(0).notes,
      ElementsAre("Pinned.",
                  "In run 1 of 3 (and in 2 more, with other figures): It reached 1.5 Gbit/s.",
                  "In run 1 of 3: Core 1 was busy.", "In run 1 of 3: Core 2 was busy.",
                  "In 2 of 3 runs: It swapped."));
}

TEST(Commands, SaveNothingButLeaveOtherProgramsTheirOptions) {
  const auto shown = [](weir::Run run, List words) {
    run.details["command"] = std::move(words);
    return cell(titled(report_of({run}).sections, "Commands").tables.at(0), 0, "Command").text;
  };
  const weir::Run run = throughput("tcp", 64, 1e9);
  EXPECT_EQ(shown(run, {"weir", "--out", "a.json", "-s", "64", "--out=b.html", "--force",
                        "--output", "c"}),
            "weir -s 64 --output c");
  EXPECT_EQ(shown(run, {"weir", "--out", "a", "--", "sort", "--out", "b"}), "weir -- sort --out b");
  EXPECT_EQ(shown({"program", "mine"}, {"mine", "--out", "a"}), "mine --out a");
}

TEST(Inputs, MayBeNone) {
  EXPECT_THAT(to_html({}), HasSubstr("There are no runs."));
  EXPECT_THAT(to_markdown({}), HasSubstr("There are no runs."));
  EXPECT_THAT(to_csv({}), testing::StartsWith("input,kind,name"));
}

TEST(Tables, KeepIntervalsPossibleAndCountTheRunsOfEachFigure) {
  Runs runs(3, {.kind = "program", .name = "a"});
  runs[0].metrics.set("lost_percent", 0);
  runs[1].metrics.set("lost_percent", 32);
  const Table table = titled(report_of(runs).sections, "program").tables.at(0);
  EXPECT_THAT(cell(table, 0, "lost_percent").spread,
              testing::MatchesRegex(R"(\(0 to 100(\.0)?%\) \(2 of 3 runs\))"));
}

TEST(Headlines, LeaveOutConnectionDetailsAndFailures) {
  weir::Run run = throughput("tcp", 64, 1e9);
  run.details["cell"] = Fields{{"values", Fields{{"port", 19447}, {"token-file", "tok"}}}};
  const Report report = report_of({run, {"micro", "broken", Status::failed}});
  ASSERT_EQ(report.headlines.size(), 1U);
  EXPECT_EQ(headline(report, "TCP throughput").conditions, "tcp, 64 B, on lo");
}

TEST(Inputs, TellWhenAndWhereTheyWereMeasured) {
  const auto report_with = [](const char* server) {
    const Fields environment{{"host_name", "near"},
                             {"date", "2027-01-01T22:31:28Z"},
                             {"server", Fields{{"host_name", server}}}};
    return build_report(std::vector<NamedResult>{
        {"2027-01-01_22-31-28", {environment, {throughput("tcp", 64, 1e9, {{"host", "::1"}})}}}});
  };
  EXPECT_EQ(report_with("near").title, "near · 2027-01-01");
  EXPECT_EQ(report_with("near").sections.at(0).tables.at(0).rows.at(2).cells.at(1).text,
            "same machine");
  EXPECT_EQ(report_with("far").sections.at(0).tables.at(0).rows.at(2).cells.at(1).text,
            "far at ::1");
}

TEST(Inputs, FromGoogleBenchmarkDoNotDifferInEveryKey) {
  const Section system =
      build_report(std::vector<NamedResult>{
                       {"ours", {{{"weir", Fields{{"version", "1"}}}, {"host_name", "a"}}}},
                       {"theirs", {{{"google_benchmark", Fields{{"host_name", "a"}}}}}}})
          .sections.at(0);
  EXPECT_EQ(system.tables.size(), 1U);
  EXPECT_THAT(system.introduction, HasSubstr("not compared"));
}

}  // namespace
}  // namespace weir::report

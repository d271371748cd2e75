#include <gmock/gmock.h>

#include "pipeline/run_parts.hpp"
#include "pipeline/shell/byte_count.hpp"
#include "pipeline/shell/placement.hpp"
#include "pipeline/shell/shell_recorder.hpp"
#include "pipeline/shell/stage_times.hpp"
#include "properties.hpp"

namespace weir::pipeline::shell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> names(std::string_view script) {
  std::vector<std::string> all;
  for (const StageText& stage : stages_of(script)) all.push_back(stage.name);
  return all;
}

/// Each is one command, whatever bars it has in it.
const std::vector<std::string> commands{R"(grep 'a|b')",
                                        R"(grep "a\"|b")",
                                        R"(grep a\|b)",
                                        R"(echo $'a\'|b')",
                                        R"x(echo "$(a | b ")|")")x",
                                        "echo `a | b`",
                                        R"(echo ${x:-a|b} "${y//|/"|"}")",
                                        "echo $((1 | 2)) $$'|'",
                                        "echo a#b $# ${#x}",
                                        "echo $(case x in a|b) c | d;; esac)",
                                        "echo done fi } esac {",
                                        "(a | b; c || d)",
                                        "((x | 1))",
                                        "((a | b) | c)",
                                        "{ a | b; } 2>&1",
                                        "{ (a) }",
                                        "if a | b; then c | d; elif(e | f); then :; else g; fi",
                                        "while read x; do echo $x | wc; done",
                                        "until a; do while b; do c | d; done done",
                                        "for done in do fi; do a | b; done",
                                        "for x do if a; then b | c; fi; done",
                                        "for ((i = 0; i < 3; i++)) do a | b; done",
                                        "case $x in (a|b) c | d;; if|done) e;& *) f;; esac",
                                        "case x in a) b | c; esac",
                                        "[[ $x =~ a|(b|c) && -n $y ]]",
                                        "diff <(a | b) >(c | d)",
                                        "ls @(a|b) !(c|d)",
                                        "a >|file &>log <<<'|'",
                                        "x=(a '|') y=1 a"};

TEST(ShellScript, NeverSplitsWithinACommand) {
  for (const std::string& command : commands) {
    EXPECT_THAT(names("a|" + command + " |& b"), ElementsAre("a", command, "b"));
  }
}

TEST(ShellScript, FindsAnyCommandsJoinedInAnyWay) {
  expect_property([] {
    const auto stages =
        *rc::gen::container<std::vector<std::string>>(3, rc::gen::elementOf(commands));
    std::string script = *rc::gen::element<std::string>(
        "", "cd x && ", "# a | b\n", "time -p ! ", "f() { a | b; }; ", "function f { a|b; }\n");
    for (const std::string& stage : stages) {
      if (&stage != &stages.front()) {
        script += *rc::gen::element<std::string>("|", " |\n", " \\\n| ", " | # it's | so\n\n");
      }
      script += stage;
    }
    RC_ASSERT(names(script + *rc::gen::element<std::string>("", ";", " || exit\n")) == stages);
  });
}

TEST(ShellScript, SkipsHereDocuments) {
  EXPECT_THAT(names("cat <<'E' | b <<-F |\nit's | x\nE\n\t(|\n\tF\nc"),
              ElementsAre("cat <<'E'", "b <<-F", "c"));
}

TEST(ShellScript, NamesAStageOnOneLine) {
  EXPECT_THAT(names("a | while read x\ndo\n  b  $x # why\ndone"),
              ElementsAre("a", "while read x; do b $x; done"));
}

TEST(ShellScript, TakesSeveralPipelinesForAScript) {
  EXPECT_THAT(names("a | b & c | d"), ElementsAre("a | b & c | d"));
}

TEST(CommandLine, OneJobOnSeveralFilesIsNamedByWhatItsCommandsShare) {
  const CommandWords first{"/usr/bin/cc", "-O2", "-c", "a.c", "-o", "a.o"};
  const CommandWords second{"cc", "-O2", "-c", "b.c", "-o", "b.o"};
  EXPECT_EQ(job_of(first), job_of(second));
  EXPECT_EQ(line_of(shared_words(first, second)), "cc -O2 -c … -o …");
  EXPECT_NE(job_of({"gzip", "-1"}), job_of({"gzip", "-9"}));
  EXPECT_NE(job_of({"python3.11", "-u", "a.py"}), job_of({"python3.11", "-u", "b.py"}));
}

TEST(ShellScript, RefusesWhatItCannotMeasure) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a | b && c &", "background"},
      {"a | 'b", "closing '"},
      {"a | while b; do c", "closing done"},
      {"a | b)", "closes nothing"},
      {"a | | b", "no command"},
      {"a |", "no command"},
      {" # a\n", "empty"},
      {"a" + std::string(200, '('), "nested more than 100"}};
  for (const auto& [script, message] : cases) {
    EXPECT_THAT([&text = script] { stages_of(text); },
                ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

TEST(ShellScript, AnyTextGivesStagesOrAnError) {
  expect_property([] {
    const auto text = *rc::gen::container<std::string>(
        rc::gen::elementOf(std::string{"a|&;()<>{}[]$'\"`\\# \n-"}));
    try {
      RC_ASSERT(!stages_of(text).empty());
    } catch (const InputError& error) {
      RC_ASSERT(std::string_view{error.what()}.find("pipeline") != std::string_view::npos);
    }
  });
}

/// A pipe is a digit, "-" is some other file, and "?" is hidden.
StreamEnd end(char mark) {
  if (mark == '?') return {};
  return {mark == '-' ? StreamEnd::Kind::other : StreamEnd::Kind::pipe, std::string{mark}};
}

ShellChild child(char input, std::string program, char output) {
  return {end(input), end(output), std::move(program)};
}

/// -1 for one that got none.
std::vector<int> places(std::string_view script, std::vector<ShellChild> children) {
  std::vector<ShellChild*> all;
  all.reserve(children.size());
  for (ShellChild& one : children) all.push_back(&one);
  place(all, stages_of(script));
  std::vector<int> stages;
  stages.reserve(all.size());
  for (const ShellChild* one : all)
    stages.push_back(one->stage ? static_cast<int>(*one->stage) : -1);
  return stages;
}

TEST(Placement, GoesByPipesWhenProgramsChangeTheirNames) {
  EXPECT_THAT(places("echo | zcat | gzip", {child('1', "gzip", '2'), child('2', "", '-')}),
              ElementsAre(1, 2));
}

TEST(Placement, LeavesOutOtherCommands) {
  EXPECT_THAT(
      places("a & a | b", {child('-', "a", '-'), child('-', "a", '1'), child('1', "b", '-')}),
      ElementsAre(-1, 0, 1));
}

TEST(Placement, UsesNamesWherePipesCannotTellAndOtherwiseDoesNotGuess) {
  EXPECT_THAT(places("a | b | c | d", {child('1', "c", '2')}), ElementsAre(2));
  EXPECT_THAT(places("a | c | c | d", {child('1', "c", '2')}), ElementsAre(-1));
  EXPECT_THAT(places("a | sudo b | c", {child('-', "a", '1'), child('?', "sudo", '?')}),
              ElementsAre(0, 1));
}

StageActivity between(host::Call call, double input_fill, double output_fill) {
  const std::array<PipeSide, 1> input{{{"pipe:[1]", host::PipeLevel{input_fill, 65536}}}};
  const std::array<PipeSide, 1> output{{{"pipe:[2]", host::PipeLevel{output_fill, 65536}}}};
  return activity_of({.sleepers = {{call}}}, input, output).activity;
}

TEST(StageActivity, APollIsToldByThePipes) {
  const host::Call poll{host::Call::Kind::polling};
  EXPECT_EQ(between(poll, 0, 0), StageActivity::starved);
  EXPECT_EQ(between(poll, 0, 32784), StageActivity::blocked);
  EXPECT_EQ(between(poll, 100, 0), StageActivity::off_cpu);
}

TEST(StageActivity, ThePlaceOfASleepStandsInForAHiddenCall) {
  using host::parse_wchan;
  EXPECT_EQ(between(parse_wchan("anon_pipe_read"), 0, 65536), StageActivity::starved);
  EXPECT_EQ(between(parse_wchan("pipe_write"), 0, 65536), StageActivity::blocked);
  EXPECT_EQ(between(parse_wchan("hrtimer_nanosleep"), 0, 65536), StageActivity::off_cpu);
  EXPECT_EQ(between(parse_wchan("pipe_read"), 65536, 0), StageActivity::off_cpu);
}

TEST(ShellTimesheet, TakesALoneThreadsWorkFromTheKernelThoughNoSampleSawIt) {
  StageTimes sheet;
  for (int sample = 1; sample <= 100; ++sample) {
    sheet.add(Seconds{0.01}, {.cpu = Seconds{0.002 * sample}, .runnable = Seconds{0.003}},
              StageActivity::blocked);
  }
  const StageReading reading = sheet.reading();
  EXPECT_NEAR(reading.cpu.value_or(Seconds{}).count(), 0.2, 1e-9);
  EXPECT_NEAR(reading.run_queue.value_or(Seconds{}).count(), 0.1, 1e-9);
  EXPECT_NEAR(reading.blocked.value_or(Seconds{}).count(), 0.7, 1e-9);
}

TEST(ShellTimesheet, CpuBeyondOneCoreIsTheHelpers) {
  StageTimes sheet;
  for (int sample = 1; sample <= 100; ++sample) {
    sheet.add(Seconds{0.01}, {.cpu = Seconds{0.03 * sample}}, StageActivity::running);
  }
  sheet.close(Seconds{3});
  EXPECT_NEAR(sheet.reading().working.value_or(Seconds{}).count(), 1, 1e-9);
  EXPECT_NEAR(sheet.reading().helper_cpu.value_or(Seconds{}).count(), 2, 1e-9);
}

TEST(ByteCount, IsTrustedOnlyIfSomethingBearsItOut) {
  const auto trusts = [](ByteCount::Count written, ByteCount::Count read) {
    ByteCount count;
    count.add(written, read, {0, 65536});
    return count.is_trusted();
  };
  EXPECT_TRUE(trusts({10'000'000}, {10'004'000}));
  EXPECT_TRUE(trusts({20'000'000}, {10'000'000, true}));
  EXPECT_FALSE(trusts({20'000'000, true}, {10'000'000}));
  EXPECT_FALSE(trusts({10'000'000, true}, {4'000, true})) << "spliced";
  EXPECT_FALSE(trusts({0, true, true}, {4'000, true, true})) << "all after the last sample";
}

TEST(ShellRecorder, GivesNoFiguresForAVeryShortRun) {
  const ShellPipelineOptions options{.command = "echo | cat"};
  ShellRecorder recorder{getpid(), stages_of(options.command), options};
  recorder.sample(Seconds{0.049});
  const weir::Run run = recorder.run();
  EXPECT_EQ(run.status, Status::invalid);
  EXPECT_THAT(run.notes, ElementsAre(HasSubstr("too briefly")));
  EXPECT_EQ(run.details.find("verdict"), nullptr);
  EXPECT_EQ(run.metrics.values().size(), 1);
  EXPECT_TRUE(stage_metrics(run, "echo").empty() && stage_metrics(run, "cat").empty());
}

TEST(Proc, AProgramsNameMayHoldAnything) {
  const auto status =
      host::parse_stat("7 (a) R (b) S 5 7 7 0 -1 4194368 0 0 0 0 100 50 20 30 20 0 3 0 9");
  ASSERT_TRUE(status.has_value());
  const host::ProcessStatus got = status.value_or(host::ProcessStatus{});
  EXPECT_EQ(std::tie(got.program, got.state, got.parent, got.only_forked, got.threads),
            std::make_tuple("a) R (b", 'S', 5, true, 3U));
  EXPECT_DOUBLE_EQ(got.cpu / got.children_cpu, 3);
}

}  // namespace
}  // namespace weir::pipeline::shell

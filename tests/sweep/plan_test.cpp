#include "sweep/plan.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "properties.hpp"
#include "sweep/command_line.hpp"
#include "sweep/schedule.hpp"

namespace weir::sweep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

SweepPlan plan_of(const std::string& text, const std::string& site = "", bool anonymous = false) {
  PlanFiles sources{{"plan.toml", text}};
  if (!site.empty()) sources.site = {"site.toml", site};
  return read_plan(sources, anonymous);
}

/// "name: command" for each cell.
std::vector<std::string> cells_of(const SweepPlan& plan) {
  std::vector<std::string> lines;
  for (const PlanCell& cell : plan.cells) {
    const auto words = command_line(plan.section_of(cell), plan.shown(cell.settings), 0);
    lines.push_back(fmt::format("{}: {}", cell.name, fmt::join(words, " ")));
  }
  return lines;
}

std::string error_of(const std::string& text, const std::string& site = "") {
  try {
    plan_of(text, site);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

const std::string throughput = "[a]\ncommand = 'throughput'\n";

TEST(Plan, ExpandsTheMatrixInTheOrderWritten) {
  EXPECT_THAT(
      cells_of(plan_of("seconds = 0.5\n" + throughput +
                       "transport = ['udp', 'tcp']\nsize = [64, '1Ki']\n"
                       "exclude = [{transport = 'tcp', size = 64}]")),
      ElementsAre(
          "a/transport:udp/size:64: weir throughput --transport udp --size 64 --seconds 0.5",
          "a/transport:udp/size:1Ki: weir throughput --transport udp --size 1Ki --seconds 0.5",
          "a/transport:tcp/size:1Ki: weir throughput --transport tcp --size 1Ki --seconds 0.5"));
}

TEST(Plan, FalseLeavesAnOptionOutOrSetsItsOpposite) {
  EXPECT_THAT(cells_of(plan_of(throughput + "transport = 'udp'\noffload = [true, false]\n"
                                            "verify = false\nSocket_Buffer = false")),
              ElementsAre("a/offload:true: weir throughput --transport udp --offload",
                          "a/offload:false: weir throughput --transport udp --no-offload"));
}

TEST(Plan, CasesVaryValuesTogetherAndOverrideSingleOnes) {
  EXPECT_THAT(cells_of(plan_of(throughput + "size = 9\n"
                                            "cases = [{size = 1, streams = 2}, {reverse = true}]")),
              ElementsAre("a/size:1/streams:2: weir throughput --size 1 --streams 2",
                          "a/reverse:true: weir throughput --size 9 --reverse"));
}

TEST(Plan, TheSiteWinsExceptOverASectionsOwnKeys) {
  const std::string plan = "port = 1\n" + throughput +
                           "[b]\ncommand = 'latency'\nhost = false\nsize = 1\n"
                           "[c]\ncommand = 'capacity'";
  const std::string site = "host = 'far'\nport = 2\nloss = 0\n[b]\nsize = 2\n[c]\nskip = true";
  EXPECT_THAT(cells_of(plan_of(plan, site)),
              ElementsAre("a: weir throughput --port 2 far", "b: weir latency --size 2 --port 2"));
  EXPECT_THAT(error_of(plan, "\nhots = 'far'"), StartsWith("site.toml:2: unknown key"));
  EXPECT_THAT(error_of(plan, "[z]\nsize = 1"), StartsWith("site.toml:1: the plan has no section"));
}

TEST(Plan, FillsPlaceholdersOnceAndKeepsDoubledBraces) {
  EXPECT_THAT(cells_of(plan_of("[p]\nprogram = ['echo', '{{{n}}}', '{word}-{repeat}', 5]\n"
                               "n = [1, 2.5]\nword = '{n}'")),
              ElementsAre("p/n:1: echo {1} {n}-0 5", "p/n:2.5: echo {2.5} {n}-0 5"));
}

TEST(Plan, AnonymousCellsStayApart) {
  EXPECT_THAT(
      cells_of(plan_of(throughput + "host = ['near', '127.0.0.2']", "", true)),
      ElementsAre("a/host:HOST1: weir throughput HOST1", "a/host:HOST2: weir throughput HOST2"));
}

TEST(Plan, NoOptionIsHiddenByAKeyOfTheSweeps) {
  for (const MeasuringCommand& command : measuring_commands()) {
    for (const std::string& key : command.keys()) {
      const SweepPlan plan =
          plan_of(fmt::format("[a]\ncommand = '{}'\n{} = false", command.name, key));
      EXPECT_NE(find_setting(plan.cells.at(0).settings, key), nullptr) << key;
    }
  }
}

TEST(Plan, AMistakeGetsItsLineAndCause) {
  const std::string program = "[p]\nprogram = ['echo', '{size}']\n";
  const std::string peak = "[peak]\ncommand = 'throughput'\nsize = [1, 2]\n" + throughput;
  const std::vector<std::tuple<std::string, int, std::string>> mistakes{
      {"", 1, "no section"},
      {"command = 'throughput'", 1, "belongs in a section"},
      {"[[a]]\ncommand = 'throughput'", 1, "single brackets"},
      {"\n[a]\nsize = 1", 2, "needs either command"},
      {"[a]\ncomand = 'latency'", 2, "did you mean \"command\"?"},
      {"[a]\ncommand = 'latncy'", 2, "did you mean \"latency\"?"},
      {"secnods = 1\n" + throughput, 1, "did you mean \"seconds\"?"},
      {"load = '1G'\n" + throughput, 1, "no section of the plan takes"},
      {throughput + "sizez = 1", 3, "unknown key \"sizez\"; did you mean \"size\"?"},
      {throughput + "size = 64Ki", 3, "in quotes"},
      {throughput + "size = [\n1,\n'big']", 5, "size: \"big\" is not"},
      {throughput + "transport = tcp", 3, "in quotes"},
      {throughput + "size = []", 3, "is empty"},
      {throughput + "size = [[1]]", 3, "single value"},
      {throughput + "size = [1, 1]", 1, "comes twice"},
      {throughput + "size = true", 3, "needs a value"},
      {throughput + "size = nan", 3, "finite"},
      {throughput + "server-cpus = 0\nserver_cpus = 1", 4, "set twice"},
      {throughput + "cpus = 1023", 3, "cannot pin to core 1023"},
      {throughput + "verify = 'yes'", 3, "true or false"},
      {throughput + "host = '--out=x'", 3, "begins with -"},
      {throughput + "token = 'secret'", 3, "use token-file"},
      {throughput + "reverse = true\nbidirectional = true", 4, "cannot go with \"reverse\""},
      {throughput + "transport = ['udp', 'tcp']\nbatch = 8", 4, "in a/transport:tcp: --batch"},
      {throughput + "size = [1, 2]\ncases = [{size = 3}]", 4, "has a list of values already"},
      {throughput + "size = 1\nexclude = [{size = 1}]", 1, "every cell"},
      {throughput + "size = [1, 2]\nexclude = [{size = 3}]", 4, "matches no cell"},
      {throughput + "repeats = 0", 3, "from 1 to 10,000"},
      {throughput + "repeats = 5001\nsize = [1, 2]", 1, "10002 runs"},
      {throughput + "timeout = 0", 3, "above zero"},
      {throughput + "at-least = 5", 3, "names its metric"},
      {throughput + "at-most.rtt_p99_ns = 5", 3, "a throughput run has no metric"},
      {throughput + "at-most.lost_precent = 5", 3, "did you mean \"lost_percent\"?"},
      {throughput + "at-least.sent_bits_per_second = '5kpps'", 3, "not a rate like 10G"},
      {throughput + "rate = '50%'", 3, "needs a key like relative-to"},
      {peak + "relative-to = 'peek.sent_bits_per_second'", 6, "did you mean \"peak\"?"},
      {peak + "relative-to = 'a.sent_bits_per_second'", 6, "relative itself"},
      {peak + "relative-to = 'peak.sent_bits_per_second'\nrate = '5%'\nsize = 3", 6, "peak/size:3"},
      {"[p]\nprogram = 'echo hello'", 2, "it is a list"},
      {"[p]\nprogram = ['./missing']", 2, "no program \"./missing\""},
      {"[p]\nprogram = ['echo', '{']", 2, "no partner"},
      {program + "sise = 1", 2, "unknown placeholder {size}; did you mean \"sise\"?"},
      {program + "size = 1\nbatch = [1, 2]", 4, "no placeholder {batch}"},
      {program + "cases = [{size = 1}, {}]", 2, "leaves out {size}"},
      {"a.b.c.d.e.f.g.h.i.j = 1", 1, "nests over"},
  };
  for (const auto& [text, line, cause] : mistakes) {
    EXPECT_THAT(error_of(text),
                testing::AllOf(StartsWith(fmt::format("plan.toml:{}: ", line)), HasSubstr(cause)))
        << text;
  }
}

TEST(Plan, AnyDamageGivesAPlanOrAnInputError) {
  const std::string whole = find_plan("survey").text;
  expect_property([&] {
    std::string text = whole;
    for (int change = 0; change < 3; ++change) {
      const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
      text[at] = *rc::gen::elementOf(std::string{"[]{}=,.\"'\n\\#-0e%\xff"});
    }
    const std::string error = error_of(text);
    RC_ASSERT(error == "no error" || error.starts_with("plan.toml:"));
  });
}

TEST(Plan, TheFingerprintFollowsTheMeaningAndNotTheText) {
  const std::string plain = fingerprint(plan_of(throughput + "size = 1"));
  EXPECT_EQ(plain,
            fingerprint(plan_of("\xEF\xBB\xBF# Hi\r\n[a]\r\ncommand=\"throughput\"\r\nsize=1")));
  for (const char* change :
       {"size = 2", "size = 1\nrepeats = 2", "size = 1\nat-most.seconds = 1"}) {
    EXPECT_NE(plain, fingerprint(plan_of(throughput + change))) << change;
  }
}

const std::string relative =
    "repeats = 4\nsize = [100, 200]\n" + throughput +
    "rate = ['10%', '50%', '1G']\nrelative-to = 'peak.sent_packets_per_second'\n"
    "[peak]\ncommand = 'throughput'";

TEST(Plan, RatesInPercentFollowTheCellWithTheSameValues) {
  const SweepPlan plan = plan_of(relative);
  const PlanCell& cell = plan.cells[3];
  EXPECT_EQ(cell.name, "a/rate:50%/size:200");
  EXPECT_EQ(plan.cells.at(cell.reference_cell.value_or(0)).name, "peak/size:200");
  EXPECT_EQ(resolve_shares(plan.sections[0], cell.settings, 345'678)[0].text(), "172.8kpps");
  EXPECT_FALSE(plan.cells[4].reference_cell);
}

TEST(Schedule, RunsEachRepeatOnceInRoundsWithTheReferencesFirst) {
  const SweepPlan plan = plan_of(relative);
  std::set<std::size_t> openers;
  expect_property([&](std::uint64_t seed) {
    const std::vector<CellRepeat> jobs = jobs_in_running_order(plan, seed);
    std::set<std::size_t> numbers;
    for (std::size_t at = 0; at < jobs.size(); ++at) {
      numbers.insert(jobs[at].number);
      RC_ASSERT(plan.cells[jobs[at].cell].name.starts_with("peak") == (at < 8));
      RC_ASSERT(jobs[at].repeat == (at < 8 ? at / 2 : (at - 8) / 6));
      RC_ASSERT(jobs[at].number == jobs_in_running_order(plan, seed)[at].number);
    }
    RC_ASSERT(numbers.size() == 32U);
    openers.insert(jobs[8].cell);
  });
  EXPECT_EQ(openers.size(), 6);
}

TEST(Schedule, TheForecastLearnsEachSectionsPace) {
  const SweepPlan plan =
      plan_of("repeats = 3\nexpect = 1\n" + throughput + "[b]\ncommand = 'latency'");
  const std::vector<CellRepeat> jobs = jobs_in_plan_order(plan);
  TimeForecast forecast(plan, jobs);
  EXPECT_EQ(forecast.left(jobs[0], Seconds{0.5}).count(), 5.5);
  EXPECT_EQ(forecast.left(jobs[0], Seconds{9}).count(), 5);
  forecast.record(jobs[0], Seconds{10});
  EXPECT_EQ(forecast.left(jobs[1], Seconds{}).count(), 23);
}

TEST(Plan, ASiteMaySkipASectionThatThePlanLacks) {
  EXPECT_EQ(error_of(throughput, "[z]\nskip = true"), "no error");
  EXPECT_THAT(error_of(throughput, "[z]\nskip = false"), HasSubstr("no section [z]"));
}

TEST(Plan, ErrorsGiveTheRealRuleOrTheUsualName) {
  EXPECT_THAT(error_of(throughput + "cores = 1"), HasSubstr("did you mean \"cpus\"?"));
  EXPECT_THAT(error_of("duration = 1\n" + throughput), HasSubstr("did you mean \"seconds\"?"));
  EXPECT_THAT(error_of(throughput + "seconds = 5\ntimeout = 2"),
              StartsWith("plan.toml:4: the timeout"));
  EXPECT_THAT(error_of("[p]\nprogram = ['true']\nat-most.lat = '50us'"),
              HasSubstr("only if the metric's name ends in one"));
}

}  // namespace
}  // namespace weir::sweep

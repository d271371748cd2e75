// Stored environments as rows, advice and differences.

#include <gmock/gmock.h>

#include "core/printable.hpp"
#include "properties.hpp"
#include "report/environment/rows.hpp"
#include "report/json.hpp"

namespace weir::report {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

Fields parsed(std::string_view text) { return json::read(text).fields(); }

std::vector<std::string> differences(const std::vector<Fields>& environments) {
  std::vector<const Fields*> pointers;
  pointers.reserve(environments.size());
  for (const Fields& one : environments) pointers.push_back(&one);
  std::vector<std::string> lines;
  for (const auto& [key, values] : environment_differences(pointers)) {
    lines.push_back(key);
    for (const std::string& value : values) lines.back() += '|' + value;
  }
  return lines;
}

TEST(EnvironmentRows, ShowTheServerOnlyWhereItDiffers) {
  EXPECT_THAT(environment_rows(parsed(R"({
      "cpu": {"model": "A", "governor": {"absent": "no cpufreq"}}, "kernel": {"release": "6.1"},
      "server": {"cpu": {"model": "B"}, "kernel": {"release": "6.1"}}})")),
              ElementsAre(Pair("CPU", "A"), Pair("Frequency", "unknown: no cpufreq"),
                          Pair("Kernel", "6.1"), Pair("Server CPU", "B")));
}

TEST(EnvironmentRows, ComeFromGoogleBenchmarksContextToo) {
  const Fields imported = parsed(R"({"google_benchmark": {
      "host_name": "box", "num_cpus": 8, "mhz_per_cpu": 2600, "cpu_scaling_enabled": true,
      "caches": [{"type": "Data", "level": 1, "size": 32768}], "library_build_type": "debug"}})");
  EXPECT_THAT(environment_rows(imported),
              ElementsAre(Pair("Host", "box"), Pair("CPU", "2.60 GHz"), Pair("Cores", "8 threads"),
                          Pair("Caches", "L1d 32 KiB"), Pair("Frequency", "scaling on"),
                          Pair("Google Benchmark", "debug build")));
  EXPECT_EQ(environment_advice(imported).size(), 1);
}

TEST(EnvironmentAdvice, SaysWhichEndAndDoesNotRepeatItselfForAPeerOnTheSameHost) {
  Fields client = parsed(R"({"host_name": "a", "cpu": {"governor": "powersave"}})");
  Fields server = client;
  client["server"] = server;
  EXPECT_EQ(environment_advice(client).size(), 1);
  server["host_name"] = "b";
  client["server"] = server;
  EXPECT_THAT(environment_advice(client).at(1).problem, testing::StartsWith("On the server: "));
}

TEST(EnvironmentAdvice, PutsNoForeignTextIntoACommand) {
  const auto advice = environment_advice(parsed(R"json({
      "cpu": {"allowed_count": 2},
      "cgroup": {"cpu_limit_cores": 1, "cpu_limit_folder": "/a'; echo '"},
      "network": {"interfaces": [
        {"name": "$(echo)", "kind": "hardware", "up": true, "duplex": "half"}]}})json"));
  ASSERT_EQ(advice.size(), 2);
  EXPECT_EQ(advice[0].fix, "echo max | sudo tee 'CGROUP/cpu.max'");
  EXPECT_EQ(advice[1].fix, "sudo ethtool -s INTERFACE autoneg on");
}

TEST(EnvironmentDifferences, LeaveOutWhatAlwaysDiffers) {
  const auto with = [](double ticks, int free) {
    return Fields{{"clock", Fields{{"ticks_per_second", ticks}}},
                  {"memory", Fields{{"available_bytes", free}}}};
  };
  EXPECT_THAT(differences({with(2.6e9, 1), with(2.60001e9, 2)}), IsEmpty());
  EXPECT_THAT(differences({with(2.6e9, 1), with(3e9, 1)}),
              ElementsAre("clock.ticks_per_second|2600000000|3000000000"));
}

TEST(EnvironmentDifferences, MatchItemsByNameAndCountAMissingObjectOnce) {
  EXPECT_THAT(
      differences({parsed(R"({"nics": [{"name": "a", "mtu": 1500}, {"name": "b", "mtu": 1}]})"),
                   parsed(R"({"nics": [{"name": "b", "mtu": 1}, {"name": "a", "mtu": 9000}]})"),
                   parsed(R"({"nics": [{"name": "a", "mtu": {"absent": "why"}}]})")}),
      ElementsAre("nics.a.mtu|1500|9000|absent", "nics.b|present|present|"));
}

TEST(EnvironmentDifferences, DoNotRepeatThemselvesForAPeerOnTheSameHost) {
  EXPECT_THAT(differences({parsed(R"({"a": 1, "b": 1, "server": {"a": 1, "b": 1}})"),
                           parsed(R"({"a": 2, "b": 1, "server": {"a": 2, "b": 5}})")}),
              ElementsAre("a|1|2", "server.b|1|5"));
}

/// About one value in six, at any depth, becomes something else.
Value damaged(const Value& value) {
  static const List junk{Value{},
                         true,
                         -1,
                         1e308,
                         "",
                         "\x1b[2J\n{}",
                         List{List{}, "\x07"},
                         Fields{{"absent", 5}},
                         Fields{{"\x1b", Fields{}}}};
  if (*rc::gen::inRange(0, 6) == 5) return junk[*rc::gen::inRange<std::size_t>(0, junk.size())];
  if (const auto* list = std::get_if<List>(&value.data())) {
    List items;
    for (const Value& item : *list) items.push_back(damaged(item));
    return items;
  }
  const auto* fields = std::get_if<Fields>(&value.data());
  if (fields == nullptr) return value;
  Fields copy;
  for (const auto& [key, item] : *fields) copy[key] = damaged(item);
  return copy;
}

TEST(EnvironmentRows, TakeAnyShapeAndGiveOnlyHarmlessText) {
  const Fields real = environment();
  expect_property([&] {
    Fields broken;
    for (const auto& [key, value] : real) broken[key] = damaged(value);
    std::string text;
    for (const auto& [label, row] : environment_rows(broken)) text += label + row;
    for (const auto& [problem, fix] : environment_advice(broken)) text += problem + fix;
    for (const std::string& line : differences({real, broken})) text += line;
    RC_ASSERT(text == printable(text));
    RC_ASSERT(differences({broken, broken}).empty());
  });
}

}  // namespace
}  // namespace weir::report

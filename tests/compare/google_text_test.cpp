#include <gmock/gmock.h>

#include "compare/google/program.hpp"
#include "micro/filter/filter.hpp"
#include "properties.hpp"
#include "report/json.hpp"

namespace weir::compare::google {
namespace {

using testing::ElementsAre;
using testing::Optional;

const std::string complaint =
    "Failed to match any benchmarks against regex: " + std::string{matches_nothing} + '\n';

TEST(GoogleText, AnExactFilterMatchesItsNameAlone) {
  expect_property([] {
    const auto name = *rc::gen::container<std::string>(rc::gen::inRange<char>(' ', 127));
    const std::vector<std::string> all{name + 'x', name, 'x' + name, "no\x01name"};
    const std::vector<std::string_view> names(all.begin(), all.end());
    RC_ASSERT(micro::choose(names, micro::exact_filter(name)) == std::vector<std::size_t>{1});
  });
}

TEST(GoogleText, LeavesOutWhatTheSuitePrints) {
  EXPECT_THAT(listed_names("pid 8\nready... a\nb c\ntook 2 s\nbye",
                           "pid 71\nready... " + complaint + "took 1 s\nbye"),
              Optional(ElementsAre("a", "b c")));
}

TEST(GoogleText, ASuiteMayHaveNoCases) {
  EXPECT_THAT(listed_names("Failed to match any benchmarks against regex: .\n", complaint),
              Optional(ElementsAre()));
}

TEST(GoogleText, OtherProgramsListNothing) { EXPECT_FALSE(listed_names("a\nb\n", "a\nb\n")); }

TEST(GoogleText, TellsASkipFromAnError) {
  const Value document = json::read(R"({"benchmarks": [
      {"run_name": "a", "family_index": 0, "skipped": true, "skip_message": "no GPU"},
      {"run_name": "a", "family_index": 1, "error_occurred": true, "error_message": "bad"}]})");
  const auto outcome_of = [&](std::size_t namesakes) {
    try {
      times_in(document.fields(), {"a", namesakes});
    } catch (const Unmeasured& unmeasured) {
      return unmeasured.outcome;
    }
    return PairResult::Outcome::measured;
  };
  EXPECT_EQ(outcome_of(0), PairResult::Outcome::skipped);
  EXPECT_EQ(outcome_of(1), PairResult::Outcome::failed);
}

}  // namespace
}  // namespace weir::compare::google

#include "history/step_search.hpp"

#include <cmath>
#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

namespace weir::history {
namespace {

using Form = RisingStretch::Form;

/// Commits with known costs, which are measured with noise.
struct SimulatedLine {
  [[nodiscard]] double rise(std::size_t from, std::size_t to) const {
    double sum = 0;
    for (const auto& [place, size] : steps) sum += place > from && place <= to ? size : 0;
    return sum;
  }

  std::vector<RisingStretch> search(std::vector<std::size_t> suspects = {}) {
    const auto measure = [&](const ShiftQuestion& asked) -> std::optional<CostShift> {
      built.insert(asked.to);
      if (broken.contains(asked.to)) return std::nullopt;
      const double error = asked.is_brief ? 2 * noise : noise;
      double size = rise(asked.from, asked.to) + std::normal_distribution{0.0, error}(random);
      if (++questions == wrong_answer) size = rise(0, last) - size;
      return CostShift{size, 3 * error, size > std::max(threshold, 3 * error)};
    };
    return find_rises({last, {rise(0, last), 3 * noise, true}, threshold, std::move(suspects)},
                      measure);
  }

  std::map<std::size_t, double> steps;
  std::size_t last = 128;
  double noise = 0.002;
  double threshold = 0.02;
  std::set<std::size_t> broken;
  /// The count of the question that gets the opposite answer.
  std::size_t wrong_answer = 0;

  std::mt19937 random{1};
  std::size_t questions = 0;
  std::set<std::size_t> built;
};

void expect_step(const std::vector<RisingStretch>& found, std::size_t from, std::size_t to) {
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(std::tuple(found[0].from, found[0].to, found[0].form),
            std::tuple(from, to, Form::step));
}

TEST(StepSearch, FindsAStepAnywhereWithFewBuilds) {
  for (const std::size_t last : {1U, 2U, 3U, 128U}) {
    for (std::size_t place = 1; place <= last; ++place) {
      SimulatedLine line{.steps = {{place, 0.03}}, .last = last};
      expect_step(line.search(), place - 1, place);
      EXPECT_LE(line.built.size(), 11) << place;
    }
  }
}

TEST(StepSearch, SurvivesAnyOneWrongAnswer) {
  for (std::size_t place = 1; place <= 128; place += 3) {
    for (std::size_t wrong = 1; wrong <= 7; ++wrong) {
      SCOPED_TRACE(testing::Message() << place << ' ' << wrong);
      SimulatedLine line{.steps = {{place, 0.05}}, .wrong_answer = wrong};
      expect_step(line.search(), place - 1, place);
    }
  }
}

TEST(StepSearch, AsksMoreWhereAnswersAreNoisy) {
  SimulatedLine quiet{.steps = {{77, 0.05}}};
  SimulatedLine noisy{.steps = {{77, 0.05}}, .noise = 0.01};
  expect_step(quiet.search(), 76, 77);
  expect_step(noisy.search(), 76, 77);
  EXPECT_GT(noisy.questions, quiet.questions);
}

TEST(StepSearch, GoesAroundCommitsThatDoNotBuild) {
  SimulatedLine apart{.steps = {{20, 0.1}}, .broken = {63, 64, 65, 32}};
  expect_step(apart.search(), 19, 20);
  SimulatedLine around{.steps = {{20, 0.1}}, .broken = {19, 20, 21}};
  expect_step(around.search(), 18, 22);
  SimulatedLine all{.steps = {{2, 0.1}}, .last = 4, .broken = {1, 2, 3}};
  expect_step(all.search(), 0, 4);
}

TEST(StepSearch, TriesASuspectFirst) {
  SimulatedLine right{.steps = {{20, 0.1}}};
  expect_step(right.search({20}), 19, 20);
  EXPECT_EQ(right.built.size(), 2);
  SimulatedLine wrong{.steps = {{20, 0.1}}};
  expect_step(wrong.search({90}), 19, 20);
}

TEST(StepSearch, FindsEachOfSeveralSteps) {
  SimulatedLine line{.steps = {{9, 0.05}, {50, 0.2}, {51, 0.05}, {120, 0.1}}};
  std::vector<std::size_t> places;
  for (const RisingStretch& one : line.search()) {
    EXPECT_EQ(one.to - one.from, 1);
    places.push_back(one.to);
  }
  EXPECT_EQ(places, (std::vector<std::size_t>{9, 50, 51, 120}));
}

TEST(StepSearch, BlamesNoCommitForACreep) {
  for (const double each : {0.0003, 0.002, 0.01}) {
    SimulatedLine line;
    for (std::size_t place = 1; place <= line.last; ++place) line.steps[place] = each;
    line.noise = 0.0005;
    for (const RisingStretch& one : line.search()) EXPECT_EQ(one.form, Form::gradual) << each;
    EXPECT_LE(line.built.size(), 20) << each;
  }
}

TEST(StepSearch, BlamesNoCommitForAFalseAlarm) {
  const auto nothing = [](const ShiftQuestion&) { return CostShift{0, 0.005}; };
  const std::vector<RisingStretch> found = find_rises({128, {0.05, 0.01, true}, 0.02}, nothing);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].form, Form::unclear);
}

}  // namespace
}  // namespace weir::history

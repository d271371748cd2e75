#include "link/capacity/search.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "properties.hpp"

namespace weir::link {
namespace {

/// A bottleneck with a queue in front of it, and a sender that has a limit of its own.
struct Link {
  double capacity = 100'000;
  double sender_limit = 1'000'000;
  double queue_seconds = 0.01;
  /// The share of its capacity that the link loses for each 100% of overload.
  double collapse = 0;
  /// Lost at any rate.
  double steady_loss = 0;
  /// The trial, counted from 1, that loses packets for no reason.
  int noisy_trial = 0;
  int trials = 0;

  std::optional<Observation> operator()(std::optional<double> asked, Seconds length) {
    const double rate = std::min(asked.value_or(sender_limit), sender_limit);
    const double sent = std::round(rate * length.count());
    const double excess = std::max(rate - capacity, 0.0);
    const double room = capacity * queue_seconds;
    const double at_start = std::min(room, excess * length.count() / 5);
    const double at_end = std::min(room, at_start + excess * length.count());
    double lost = excess * length.count() - (at_end - at_start) + steady_loss * sent;
    lost += std::min(collapse * excess, capacity / 2) * length.count();
    if (++trials == noisy_trial) lost += 0.02 * capacity * length.count();
    const Seconds sending{sent / rate};
    return Observation{static_cast<std::uint64_t>(sent),
                       static_cast<std::uint64_t>(std::min(std::round(lost), sent)), sending,
                       sending + Seconds{(at_end - at_start) / capacity}};
  }
};

double seconds_of(const SearchResult& result) {
  double total = 0;
  for (const Trial& trial : result.trials) total += trial.length.count();
  return total;
}

/// What halving from the sender's limit down to the same width costs.
double bisection_seconds(const Link& link, const SearchGoal& goal) {
  return (1 + std::ceil(std::log2(link.sender_limit / (link.capacity * goal.width)))) *
         goal.final_trial.count();
}

Link any_link() {
  const auto between = [](int low, int high) {
    return static_cast<double>(*rc::gen::resize(100, rc::gen::inRange(low, high)));
  };
  return {.capacity = between(2'000, 850'000), .queue_seconds = between(1, 300) / 1000};
}

TEST(CapacitySearch, LandsWithinOnePercentInHalfTheTimeOfABisection) {
  expect_property([](bool with_ceiling) {
    const Link link = any_link();
    SearchGoal goal{.loss = *rc::gen::element(0.0, 0.001, 0.02)};
    if (with_ceiling) goal.ceiling = link.sender_limit;
    const SearchResult result = search_capacity(goal, link);
    const double truth = link.capacity / (1 - goal.loss);
    RC_ASSERT(result.end == SearchEnd::narrow);
    RC_ASSERT(result.low.value() >= result.high.value() * (1 - goal.width));
    RC_ASSERT(std::abs(*result.low / truth - 1) < 0.01);
    RC_ASSERT(std::abs(*result.high / truth - 1) < 0.01);
    RC_ASSERT(seconds_of(result) <= bisection_seconds(link, goal) / 2);
  });
}

TEST(CapacitySearch, ToleratesOneNoisyTrialAnywhere) {
  expect_property([] {
    Link link = any_link();
    link.noisy_trial = *rc::gen::resize(100, rc::gen::inRange(1, 7));
    const SearchResult result = search_capacity({}, link);
    RC_ASSERT(result.high.value() > link.capacity);
    RC_ASSERT(std::abs(result.low.value() / link.capacity - 1) < 0.01);
  });
}

TEST(CapacitySearch, TakesNoPlateauFromALinkThatSuffersUnderOverload) {
  const SearchResult result = search_capacity({}, Link{.collapse = 0.04});
  EXPECT_FALSE(result.plateau);
  EXPECT_NEAR(result.low.value(), 100'000, 1'000);
  EXPECT_GT(result.high.value(), 100'000);
}

/// It passes 100,000 messages a second, and `bucket` more, of which the warm-up may use some.
Observation policed_trial(double bucket, double rate, Seconds length) {
  const double excess = std::max(rate - 100'000, 0.0);
  const double lossy = std::clamp(length.count() * 1.1 - bucket / excess, 0.0, length.count());
  const double late = std::floor(5 * lossy) / 10;
  return {.sent = static_cast<std::uint64_t>(rate * length.count()),
          .lost = static_cast<std::uint64_t>(excess * lossy),
          .sending = length,
          .receiving = length,
          .late_time = Seconds{late},
          .late_sent = rate * late,
          .late_lost = excess * late};
}

TEST(CapacitySearch, FindsAPolicersRateAndNotThatOfItsBurst) {
  for (const double bucket : {20'000, 50'000, 100'000, 200'000}) {
    for (const double ceiling : {150'000, 250'000, 1'000'000}) {
      const auto trial = [&](std::optional<double> rate, Seconds length) {
        return policed_trial(bucket, rate.value(), length);
      };
      const SearchResult result = search_capacity({.ceiling = ceiling}, trial);
      EXPECT_EQ(result.end, SearchEnd::narrow);
      EXPECT_NEAR(result.low.value(), 100'000, 1'000) << bucket << " " << ceiling;
    }
  }
}

TEST(CapacitySearch, ConfirmsItsLowBoundWithAFullTrial) {
  const SearchResult result = search_capacity({}, Link{});
  EXPECT_EQ(std::ranges::count_if(result.trials,
                                  [&](const Trial& trial) {
                                    return trial.asked == result.low &&
                                           trial.length == Seconds{5} &&
                                           trial.outcome == TrialOutcome::passed;
                                  }),
            1);
}

TEST(CapacitySearch, NamesTheSenderAndClaimsNoUpperBound) {
  for (const std::optional<double> ceiling : {std::optional<double>{}, std::optional{1e9}}) {
    const SearchResult result = search_capacity({.ceiling = ceiling}, Link{.capacity = 2e6});
    EXPECT_EQ(result.end, SearchEnd::at_sender_limit);
    EXPECT_NEAR(result.low.value(), 950'000, 1);
    EXPECT_FALSE(result.high);
  }
}

TEST(CapacitySearch, TriesACeilingOfOnlyAFewMessages) {
  const SearchResult result = search_capacity({.final_trial = Seconds{0.1}, .ceiling = 80}, Link{});
  EXPECT_EQ(result.end, SearchEnd::at_ceiling);
  EXPECT_EQ(result.low, 80);
}

TEST(CapacitySearch, NeverSendsFasterThanTheCeiling) {
  const SearchResult result = search_capacity({.ceiling = 50'000}, Link{});
  EXPECT_EQ(result.end, SearchEnd::at_ceiling);
  EXPECT_EQ(result.low, 50'000);
  for (const Trial& trial : result.trials) EXPECT_LE(trial.asked.value(), 50'000);
}

TEST(CapacitySearch, GivesNoCapacityToALinkThatLosesAtEveryRate) {
  for (const double loss : {0.0001, 0.001, 0.1}) {
    const SearchResult result = search_capacity({.ceiling = 50'000}, Link{.steady_loss = loss});
    EXPECT_EQ(result.end, SearchEnd::nothing_passed) << loss;
    EXPECT_FALSE(result.low);
  }
  EXPECT_EQ(search_capacity({}, Link{.steady_loss = 1}).end, SearchEnd::nothing_arrived);
}

TEST(CapacitySearch, DoesNotBlameASenderThatHasOverloadedTheLink) {
  const auto late_when_not_overloading = [link = Link{}](std::optional<double> rate,
                                                         Seconds length) mutable {
    Observation seen = link(rate, length).value();
    if (rate && *rate<link.capacity&& * rate> 0.98 * link.capacity)
      seen.receiving = seen.sending *= 1.01;
    return seen;
  };
  const SearchResult result = search_capacity({}, late_when_not_overloading);
  EXPECT_EQ(result.end, SearchEnd::wide);
  EXPECT_GT(result.low.value(), 96'000);
  EXPECT_GT(result.high.value(), 100'000);
}

TEST(CapacitySearch, EndsWithinItsBudgetOnAnErraticLink) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto erratic = [&](std::optional<double> rate, Seconds length) {
      std::uniform_real_distribution<double> factor(0.3, 1);
      return Link{.capacity = 1e6 * factor(random), .sender_limit = 1e6 * factor(random)}(rate,
                                                                                          length);
    };
    const SearchResult result = search_capacity({}, erratic);
    ASSERT_LE(seconds_of(result), (search_budget + 4) * 5);
    ASSERT_LT(result.low.value_or(0), result.high.value_or(INFINITY)) << seed;
  }
}

}  // namespace
}  // namespace weir::link

/// Benchmarks functions, and checks that they are still right.
///
///     int main(int argc, char** argv) {
///       weir::Suite suite(argc, argv);
///       suite.add(weir::bench("sort")
///                     .setup([] { return random_ints(10'000); })
///                     .reset([](auto& v) { shuffle(v); })
///                     .payload([](auto& v) { std::ranges::sort(v); })
///                     .check([](const auto& v) { return std::ranges::is_sorted(v); })
///                     .items(10'000));
///       return suite.run();
///     }
///
/// docs/functions.md describes the flags and the figures. This header includes little, on purpose.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include <weir/bench_detail.hpp>

namespace weir {

/// A case being described. Each function returns the description with one thing more, in any order.
template <class Parts = detail::Parts<>>
class [[nodiscard]] Bench {
 public:
  /// Runs once before the case, in each process that measures it. What it returns is the *state*,
  /// which the other steps are given.
  template <class Step>
  auto setup(Step step) && {
    return with(step, parts_.reset, parts_.payload, parts_.check, parts_.teardown);
  }
  /// Runs before each iteration, untimed.
  template <class Step>
  auto reset(Step step) && {
    return with(parts_.setup, step, parts_.payload, parts_.check, parts_.teardown);
  }
  /// What is timed. It takes the state, if there is one, and may take a `Work&` after it. What it
  /// returns is kept from the optimiser.
  template <class Step>
  auto payload(Step step) && {
    return with(parts_.setup, parts_.reset, step, parts_.check, parts_.teardown);
  }
  /// Judges a first, untimed call. It takes the payload's result, and may take the state after it;
  /// if the payload returns nothing, the state alone. It returns whether all is right.
  template <class Step>
  auto check(Step step) && {
    return with(parts_.setup, parts_.reset, parts_.payload, step, parts_.teardown);
  }
  auto skip_check() && { return static_cast<Bench&&>(*this).check(detail::Skipped{}); }
  /// Runs once after the case, also if it failed its check or threw.
  template <class Step>
  auto teardown(Step step) && {
    return with(parts_.setup, parts_.reset, parts_.payload, parts_.check, step);
  }

  /// The settings change a named description in place, or pass a temporary one on.
  /// In one iteration.
  Bench& items(double count) & {
    settings_.items = count;
    return *this;
  }
  Bench& bytes(double count) & {
    settings_.bytes = count;
    return *this;
  }
  /// Either replaces sampling to a precision. `time` is seconds, or a std::chrono duration.
  Bench& iterations(std::uint64_t count) & {
    settings_.set_iterations(count);
    return *this;
  }
  template <class Time>
  Bench& min_time(Time time) & {
    if constexpr (std::is_arithmetic_v<Time>) {
      settings_.set_min_time(static_cast<double>(time));
    } else {
      settings_.set_min_time(static_cast<double>(time.count()) * Time::period::num /
                             Time::period::den);
    }
    return *this;
  }
  /// Is stored with the run, and joins its name as "/name:value".
  template <class Value>
  Bench& parameter(std::string_view name, const Value& value) & {
    if constexpr (std::is_integral_v<Value>) {
      settings_.add_parameter(name, static_cast<std::int64_t>(value));
    } else if constexpr (std::is_floating_point_v<Value>) {
      settings_.add_parameter(name, static_cast<double>(value));
    } else {
      settings_.add_parameter(name, std::string_view{value});
    }
    return *this;
  }

  Bench items(double count) && { return static_cast<Bench&&>(items(count)); }
  Bench bytes(double count) && { return static_cast<Bench&&>(bytes(count)); }
  Bench iterations(std::uint64_t count) && { return static_cast<Bench&&>(iterations(count)); }
  template <class Time>
  Bench min_time(Time time) && {
    return static_cast<Bench&&>(min_time(time));
  }
  template <class Value>
  Bench parameter(std::string_view name, const Value& value) && {
    return static_cast<Bench&&>(parameter(name, value));
  }

  Bench(detail::Settings settings, Parts parts)
      : settings_(static_cast<detail::Settings&&>(settings)), parts_(static_cast<Parts&&>(parts)) {}

 private:
  friend class Suite;

  template <class... Steps>
  Bench<detail::Parts<Steps...>> with(Steps&... steps) {
    return {static_cast<detail::Settings&&>(settings_), {static_cast<Steps&&>(steps)...}};
  }

  detail::Settings settings_;
  Parts parts_;
};

inline Bench<> bench(std::string_view name) { return {detail::Settings{name}, {}}; }

class Suite {
 public:
  /// Make it first in main(): unless --in-process is given, the program is started again as a
  /// worker, so what comes before this line runs twice, and again in each fresh process that
  /// measures the cases. Flags that Weir knows are taken out of `argv`; an unknown or bad one ends
  /// the program with status 2.
  Suite(int& argc, char** argv);
  Suite(const Suite&) = delete;
  Suite& operator=(const Suite&) = delete;
  ~Suite();

  /// Cases run in the order added.
  template <class Parts>
  void add(Bench<Parts> bench) {
    static_assert(detail::is_given<decltype(Parts::payload)>, "a case needs a payload()");
    static_assert(detail::is_given<decltype(Parts::check)>,
                  "a case needs a check(), or an explicit skip_check()");
    add(static_cast<detail::Settings&&>(bench.settings_),
        new detail::Holder<detail::Body, Parts>(static_cast<Parts&&>(bench.parts_)));
  }

  /// After the cases, judges `candidate` against `baseline` as `weir compare` judges two builds: in
  /// fresh pairs of processes, for each of which the program is started twice more. A name without
  /// its parameters pairs up the cases that have the same ones. No verdict changes the exit status.
  void compare(std::string_view baseline, std::string_view candidate);

  /// `hook(name, iterations)` runs immediately before, or after, each case's measured loop. That
  /// loop has exactly so many iterations, so an outside counter can be divided by it.
  template <class Hook>
  void before_loop(Hook hook) {
    set_hook(false, new detail::Holder<detail::Hook, Hook>(static_cast<Hook&&>(hook)));
  }
  template <class Hook>
  void after_loop(Hook hook) {
    set_hook(true, new detail::Holder<detail::Hook, Hook>(static_cast<Hook&&>(hook)));
  }

  /// Measures and reports. Returns the exit status: 0 unless a case failed or none was chosen.
  [[nodiscard]] int run() { return run(detail::empty_loop); }
  /// The runs, after run(). <weir/run.hpp> defines the type.
  [[nodiscard]] const struct Result& result() const;

 private:
  /// These take ownership.
  void add(detail::Settings settings, detail::Body* body);
  void set_hook(bool after, detail::Hook* hook);
  int run(void (*empty_loop)(std::uint64_t));

  struct State;
  State* state_;
};

}  // namespace weir

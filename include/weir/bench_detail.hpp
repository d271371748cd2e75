/// The measured loop behind <weir/bench.hpp>. It is compiled into the user's program, so that the
/// payload is inlined into it. Only `keep` and `Work` are for use.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace weir {

/// Makes the compiler compute `value`, and assume that anything in memory has been read and
/// changed. It copies nothing.
template <class T>
[[gnu::always_inline]] inline void keep(const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_pointer_v<T>) {  // NOLINT(bugprone-branch-clone)
    asm volatile("" : : "r"(value) : "memory");
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
#if defined(__x86_64__)
    asm volatile("" : : "x"(value) : "memory");
#else
    asm volatile("" : : "w"(value) : "memory");
#endif
  } else {
    asm volatile("" : : "r"(__builtin_addressof(value)) : "memory");
  }
}

/// For a payload whose amount of work varies: it sets what this iteration did.
struct Work {
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;
};

namespace micro {
class CaseMeasurement;
struct Case;
}  // namespace micro

namespace detail {

struct Missing {};
struct Skipped {};
template <class Step>
constexpr bool is_given = !std::is_same_v<Step, Missing>;

template <class Setup = Missing, class Reset = Missing, class Payload = Missing,
          class Check = Missing, class Teardown = Missing>
struct Parts {
  Setup setup;
  Reset reset;
  Payload payload;
  Check check;
  Teardown teardown;
};

class Settings {
 public:
  explicit Settings(std::string_view name);
  Settings(const Settings& other);
  Settings(Settings&& other) noexcept;
  Settings& operator=(Settings&&) = delete;
  ~Settings();

  void set_iterations(std::uint64_t count);
  void set_min_time(double seconds);
  void add_parameter(std::string_view name, std::int64_t value);
  void add_parameter(std::string_view name, double value);
  void add_parameter(std::string_view name, std::string_view value);
  [[nodiscard]] const micro::Case& described() const { return *case_; }

  /// 0 if not given.
  double items = 0;
  double bytes = 0;

 private:
  micro::Case* case_;
};

/// The engine, as the loop sees it.
class Loop {
 public:
  explicit Loop(micro::CaseMeasurement& measurement) : measurement_(measurement) {}

  std::uint64_t next();
  void pause();
  void resume();
  void fail_check();
  /// Call it in a catch block.
  void fail_by_exception();
  /// What the payload said that it did, in `iterations` calls.
  void set_work(Work total, std::uint64_t iterations);

 private:
  micro::CaseMeasurement& measurement_;
};

template <class Check>
bool verdict(Check check) {
  static_assert(!std::is_void_v<decltype(check())>, "check() must return whether all is right");
  return static_cast<bool>(check());
}

struct Body {
  virtual ~Body() = default;
  virtual void run(Loop& loop) = 0;
};

struct Hook {
  virtual ~Hook() = default;
  virtual void call(std::string_view name, std::uint64_t iterations) = 0;
};

template <class Interface, class Held>
struct Holder;

template <class Function>
struct Holder<Hook, Function> final : Hook {
  explicit Holder(Function&& given) : function(static_cast<Function&&>(given)) {}
  void call(std::string_view name, std::uint64_t iterations) override {
    function(name, iterations);
  }

  Function function;
};

/// `State` is a pack of none or one, so that each step is written once for cases with and without.
template <class Steps>
struct Holder<Body, Steps> final : Body {
  explicit Holder(Steps&& given) : steps(static_cast<Steps&&>(given)) {}

  void run(Loop& loop) override {
    if constexpr (!is_given<decltype(steps.setup)>) {
      run_with(loop);
    } else if constexpr (std::is_void_v<decltype(steps.setup())>) {
      steps.setup();
      run_with(loop);
    } else {
      decltype(auto) state = steps.setup();
      run_with(loop, state);
    }
  }

  template <class... State>
  void run_with(Loop& loop, State&... state) {
#if defined(__cpp_exceptions)
    try {
      check_and_measure(loop, state...);
    } catch (...) {
      loop.fail_by_exception();
    }
#else
    check_and_measure(loop, state...);
#endif
    if constexpr (is_given<decltype(steps.teardown)>) steps.teardown(state...);
  }

  template <class... State>
  void check_and_measure(Loop& loop, State&... state) {
    if constexpr (!std::is_same_v<decltype(steps.check), Skipped>) {
      if (!passes_check(state...)) return loop.fail_check();
    }
    // The compiler must assume that each keep() changes the state and the payload's captures, or it
    // would compute the result once.
    keep(this);
    (keep(__builtin_addressof(state)), ...);
    Work total;
    std::uint64_t calls = 0;
    while (const std::uint64_t count = loop.next()) {
      const Work done = repeat(loop, count, state...);
      total = {total.items + done.items, total.bytes + done.bytes};
      calls += count;
    }
    loop.set_work(total, calls);
  }

  /// A function of its own, so that the loop's place in the cache lines depends on the payload
  /// alone.
  template <class... State>
  [[gnu::noinline, gnu::aligned(64)]] Work repeat(Loop& loop, std::uint64_t count,
                                                  State&... state) {
    Work total;
    for (; count > 0; --count) {
      if constexpr (is_given<decltype(steps.reset)>) {
        loop.pause();
        steps.reset(state...);
        loop.resume();
      }
      Work work;
      if constexpr (std::is_void_v<decltype(call(work, state...))>) {
        call(work, state...);
        asm volatile("" : : : "memory");
      } else {
        keep(call(work, state...));
      }
      total = {total.items + work.items, total.bytes + work.bytes};
    }
    return total;
  }

  template <class... State>
  bool passes_check(State&... state) {
    if constexpr (is_given<decltype(steps.reset)>) steps.reset(state...);
    Work work;
    if constexpr (std::is_void_v<decltype(call(work, state...))>) {
      call(work, state...);
      return verdict([&]() -> decltype(auto) { return steps.check(state...); });
    } else if constexpr (decltype(auto) result = call(work, state...);
                         requires { steps.check(result, state...); }) {
      return verdict([&]() -> decltype(auto) { return steps.check(result, state...); });
    } else {
      return verdict([&]() -> decltype(auto) { return steps.check(result); });
    }
  }

  template <class... State>
  [[gnu::always_inline]] decltype(auto) call(Work& work, State&... state) {
    if constexpr (requires { steps.payload(state..., work); }) {
      return steps.payload(state..., work);
    } else {
      static_assert(
          requires { steps.payload(state...); },
          "the payload must take what setup() returns, if anything");
      return steps.payload(state...);
    }
  }

  Steps steps;
};

/// Compiled with the user's flags, as the cases' loops are.
[[gnu::aligned(64)]] inline void empty_loop(std::uint64_t count) {
  for (; count > 0; --count) keep(0);
}

}  // namespace detail
}  // namespace weir

/// The macros that register families. Settings may follow each: BENCHMARK(parse)->Arg(8).
#pragma once

#include "family.h"
#include "program.h"

#define BENCHMARK_EXPORT
#define BENCHMARK_UNUSED __attribute__((unused))
#define BENCHMARK_DONT_OPTIMIZE WEIR_BENCHMARK_UNOPTIMISED
#define BENCHMARK_UNREACHABLE() __builtin_unreachable()
#define BENCHMARK_BUILTIN_EXPECT(value, expected) __builtin_expect(value, expected)
#define BENCHMARK_DEPRECATED_MSG(message) __attribute__((deprecated(message)))
// Nothing here is deprecated.
#define BENCHMARK_DISABLE_DEPRECATED_WARNING
#define BENCHMARK_RESTORE_DEPRECATED_WARNING
// From before 1.9. A suite may leave out cases where the first is not defined.
#define BENCHMARK_HAS_CXX11
#define BENCHMARK_OVERRIDE override
#ifdef __clang__
#define WEIR_BENCHMARK_UNOPTIMISED __attribute__((optnone))
#else
#define WEIR_BENCHMARK_UNOPTIMISED __attribute__((optimize(0)))
#endif

// The PRIVATE names are not in Google's guide, but suites build macros of their own from them.
#define BENCHMARK_PRIVATE_CONCAT(a, b, c) WEIR_BENCHMARK_PASTE(a, b, c)
#define WEIR_BENCHMARK_PASTE(a, b, c) a##b##c
#define BENCHMARK_PRIVATE_UNIQUE_ID __COUNTER__
#define BENCHMARK_PRIVATE_NAME(...) BENCHMARK_PRIVATE_CONCAT(weir_benchmark, _, __COUNTER__)
#define BENCHMARK_PRIVATE_DECLARE(...) \
  static ::benchmark::Benchmark* const BENCHMARK_PRIVATE_NAME(_) BENCHMARK_UNUSED
#define BENCHMARK_PRIVATE_CONCAT_NAME(fixture, method) fixture##_##method##_Benchmark

// Functions. Their names are spelt as typed, so each macro makes its own string.

#define WEIR_BENCHMARK_FUNCTION(name, ...) \
  BENCHMARK_PRIVATE_DECLARE(_) = ::benchmark::internal::register_function(name, __VA_ARGS__)
#define WEIR_BENCHMARK_BOUND(name, call) \
  WEIR_BENCHMARK_FUNCTION(name, [](::benchmark::State& weir_state) { call; })

#define BENCHMARK(...) WEIR_BENCHMARK_FUNCTION(#__VA_ARGS__, __VA_ARGS__)
#define BENCHMARK_NAMED(function, label) WEIR_BENCHMARK_FUNCTION(#function "/" #label, function)

#define BENCHMARK_TEMPLATE(function, ...) \
  WEIR_BENCHMARK_FUNCTION(#function "<" #__VA_ARGS__ ">", function<__VA_ARGS__>)
#define BENCHMARK_TEMPLATE1(function, a) WEIR_BENCHMARK_FUNCTION(#function "<" #a ">", function<a>)
#define BENCHMARK_TEMPLATE2(function, a, b) \
  WEIR_BENCHMARK_FUNCTION(#function "<" #a "," #b ">", function<a, b>)

/// The function gets the further arguments after the state. They are evaluated for each call.
#define BENCHMARK_CAPTURE(function, label, ...) \
  WEIR_BENCHMARK_BOUND(#function "/" #label, (function(weir_state, __VA_ARGS__)))
#define BENCHMARK_TEMPLATE1_CAPTURE(function, a, label, ...) \
  BENCHMARK_CAPTURE(function<a>, label, __VA_ARGS__)
#define BENCHMARK_TEMPLATE2_CAPTURE(function, a, b, label, ...) \
  WEIR_BENCHMARK_BOUND(#function "<" #a "," #b ">/" #label,     \
                       (function<a, b>(weir_state, __VA_ARGS__)))

#define BENCHMARK_WITH_ARG(function, argument) BENCHMARK(function)->Arg(argument)
#define BENCHMARK_WITH_ARG2(function, first, second) BENCHMARK(function)->ArgPair(first, second)
#define BENCHMARK_WITH_UNIT(function, unit) BENCHMARK(function)->Unit(unit)
#define BENCHMARK_RANGE(function, low, high) BENCHMARK(function)->Range(low, high)
#define BENCHMARK_RANGE2(function, low, high, second_low, second_high) \
  BENCHMARK(function)->RangePair(low, high, second_low, second_high)

// Fixtures. A DEFINE macro opens a case's function, and BENCHMARK_REGISTER_F registers it later.
// The others do both. `suffix` is the template's arguments as text, and the rest is the base class.

#define WEIR_BENCHMARK_CLASS(fixture, method, suffix, ...)                    \
  class BENCHMARK_PRIVATE_CONCAT_NAME(fixture, method) : public __VA_ARGS__ { \
   public:                                                                    \
    BENCHMARK_PRIVATE_CONCAT_NAME(fixture, method)() {                        \
      this->SetName(#fixture suffix "/" #method);                             \
    }                                                                         \
                                                                              \
   protected:                                                                 \
    void BenchmarkCase(::benchmark::State&) override;                         \
  };
#define WEIR_BENCHMARK_TEMPLATE_CLASS(fixture, method, ...) \
  WEIR_BENCHMARK_CLASS(fixture, method, "<" #__VA_ARGS__ ">", fixture<__VA_ARGS__>)
#define WEIR_BENCHMARK_PAIR_CLASS(fixture, method, a, b) \
  WEIR_BENCHMARK_CLASS(fixture, method, "<" #a "," #b ">", fixture<a, b>)
#define WEIR_BENCHMARK_BODY(fixture, method) \
  void BENCHMARK_PRIVATE_CONCAT_NAME(fixture, method)::BenchmarkCase
#define WEIR_BENCHMARK_REGISTERED_BODY(fixture, method) \
  BENCHMARK_REGISTER_F(fixture, method);                \
  WEIR_BENCHMARK_BODY(fixture, method)

#define BENCHMARK_PRIVATE_REGISTER_F(...) \
  BENCHMARK_PRIVATE_DECLARE(_) = ::benchmark::internal::RegisterBenchmarkInternal(new __VA_ARGS__())
#define BENCHMARK_REGISTER_F(fixture, method) \
  BENCHMARK_PRIVATE_REGISTER_F(BENCHMARK_PRIVATE_CONCAT_NAME(fixture, method))

#define BENCHMARK_DEFINE_F(fixture, method) \
  WEIR_BENCHMARK_CLASS(fixture, method, "", fixture) WEIR_BENCHMARK_BODY(fixture, method)
#define BENCHMARK_F(fixture, method) \
  WEIR_BENCHMARK_CLASS(fixture, method, "", fixture) WEIR_BENCHMARK_REGISTERED_BODY(fixture, method)

#define BENCHMARK_TEMPLATE_DEFINE_F(fixture, method, ...) \
  WEIR_BENCHMARK_TEMPLATE_CLASS(fixture, method, __VA_ARGS__) WEIR_BENCHMARK_BODY(fixture, method)
#define BENCHMARK_TEMPLATE_F(fixture, method, ...)            \
  WEIR_BENCHMARK_TEMPLATE_CLASS(fixture, method, __VA_ARGS__) \
  WEIR_BENCHMARK_REGISTERED_BODY(fixture, method)
#define BENCHMARK_TEMPLATE1_DEFINE_F BENCHMARK_TEMPLATE_DEFINE_F
#define BENCHMARK_TEMPLATE1_F BENCHMARK_TEMPLATE_F
#define BENCHMARK_TEMPLATE2_DEFINE_F(fixture, method, a, b) \
  WEIR_BENCHMARK_PAIR_CLASS(fixture, method, a, b) WEIR_BENCHMARK_BODY(fixture, method)
#define BENCHMARK_TEMPLATE2_F(fixture, method, a, b) \
  WEIR_BENCHMARK_PAIR_CLASS(fixture, method, a, b) WEIR_BENCHMARK_REGISTERED_BODY(fixture, method)

/// One function for a fixture's every instantiation. In it, `Base` is the fixture.
#define BENCHMARK_TEMPLATE_METHOD_F(fixture, method)                                           \
  template <class... WeirTypes>                                                                \
  class BENCHMARK_PRIVATE_CONCAT(fixture, _Template_, method) : public fixture<WeirTypes...> { \
   protected:                                                                                  \
    using Base = fixture<WeirTypes...>;                                                        \
    void BenchmarkCase(::benchmark::State&) override;                                          \
  };                                                                                           \
  template <class... WeirTypes>                                                                \
  void BENCHMARK_PRIVATE_CONCAT(fixture, _Template_, method)<WeirTypes...>::BenchmarkCase
#define BENCHMARK_TEMPLATE_INSTANTIATE_F(fixture, method, ...) \
  WEIR_BENCHMARK_INSTANTIATE(fixture, method, __VA_ARGS__)
#define WEIR_BENCHMARK_INSTANTIATE(fixture, method, ...)                               \
  BENCHMARK_PRIVATE_REGISTER_F(BENCHMARK_PRIVATE_CONCAT(fixture, _Template_, method) < \
                               __VA_ARGS__ >)                                          \
      ->Name(#fixture "<" #__VA_ARGS__ ">/" #method)

/// It ends in a declaration, so that a semicolon may follow.
#define BENCHMARK_MAIN()                                                                  \
  int main(int argc, char** argv) { return ::benchmark::internal::run_main(argc, argv); } \
  int main(int, char**)

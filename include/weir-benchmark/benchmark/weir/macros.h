/// The macros that register families. Settings may follow each: BENCHMARK(parse)->Arg(8).
#pragma once

#include "../macros.h"
#include "family.h"
#include "program.h"

// A newer Clang calls __COUNTER__ an extension.
#ifdef __clang__
#define BENCHMARK_DISABLE_COUNTER_WARNING                                                       \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wunknown-warning-option\"") \
      _Pragma("GCC diagnostic ignored \"-Wc2y-extensions\"")
#define BENCHMARK_RESTORE_COUNTER_WARNING _Pragma("GCC diagnostic pop")
#else
#define BENCHMARK_DISABLE_COUNTER_WARNING
#define BENCHMARK_RESTORE_COUNTER_WARNING
#endif

// The PRIVATE names are not in Google's guide, but suites build macros of their own from them.
#define BENCHMARK_PRIVATE_CONCAT(a, b, c) BENCHMARK_PRIVATE_CONCAT2(a, b, c)
#define BENCHMARK_PRIVATE_CONCAT2(a, b, c) a##b##c
#define BENCHMARK_PRIVATE_UNIQUE_ID __COUNTER__
#define BENCHMARK_PRIVATE_NAME(...) BENCHMARK_PRIVATE_CONCAT(weir_benchmark, _, __COUNTER__)
#define BENCHMARK_PRIVATE_DECLARE(...)                                                             \
  BENCHMARK_DISABLE_COUNTER_WARNING static ::benchmark::Benchmark* const BENCHMARK_PRIVATE_NAME(_) \
      BENCHMARK_RESTORE_COUNTER_WARNING BENCHMARK_UNUSED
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
#define BENCHMARK_PRIVATE_DECLARE_F(fixture, method) \
  WEIR_BENCHMARK_CLASS(fixture, method, "", fixture)
#define BENCHMARK_TEMPLATE1_PRIVATE_DECLARE_F BENCHMARK_TEMPLATE_PRIVATE_DECLARE_F
#define BENCHMARK_TEMPLATE_PRIVATE_DECLARE_F(fixture, method, ...) \
  WEIR_BENCHMARK_CLASS(fixture, method, "<" #__VA_ARGS__ ">", fixture<__VA_ARGS__>)
#define BENCHMARK_TEMPLATE2_PRIVATE_DECLARE_F(fixture, method, a, b) \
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
  BENCHMARK_PRIVATE_DECLARE_F(fixture, method) WEIR_BENCHMARK_BODY(fixture, method)
#define BENCHMARK_F(fixture, method) \
  BENCHMARK_PRIVATE_DECLARE_F(fixture, method) WEIR_BENCHMARK_REGISTERED_BODY(fixture, method)

#define BENCHMARK_TEMPLATE_DEFINE_F(fixture, method, ...)            \
  BENCHMARK_TEMPLATE_PRIVATE_DECLARE_F(fixture, method, __VA_ARGS__) \
  WEIR_BENCHMARK_BODY(fixture, method)
#define BENCHMARK_TEMPLATE_F(fixture, method, ...)                   \
  BENCHMARK_TEMPLATE_PRIVATE_DECLARE_F(fixture, method, __VA_ARGS__) \
  WEIR_BENCHMARK_REGISTERED_BODY(fixture, method)
#define BENCHMARK_TEMPLATE1_DEFINE_F BENCHMARK_TEMPLATE_DEFINE_F
#define BENCHMARK_TEMPLATE1_F BENCHMARK_TEMPLATE_F
#define BENCHMARK_TEMPLATE2_DEFINE_F(fixture, method, a, b) \
  BENCHMARK_TEMPLATE2_PRIVATE_DECLARE_F(fixture, method, a, b) WEIR_BENCHMARK_BODY(fixture, method)
#define BENCHMARK_TEMPLATE2_F(fixture, method, a, b)           \
  BENCHMARK_TEMPLATE2_PRIVATE_DECLARE_F(fixture, method, a, b) \
  WEIR_BENCHMARK_REGISTERED_BODY(fixture, method)

#define BENCHMARK_TEMPLATE_PRIVATE_CONCAT_NAME_F(fixture, method) \
  fixture##_##method##_BenchmarkTemplate
/// One function for a fixture's every instantiation. In it, `Base` is the fixture.
#define BENCHMARK_TEMPLATE_METHOD_F(fixture, method)                                               \
  template <class... WeirTypes>                                                                    \
  class BENCHMARK_TEMPLATE_PRIVATE_CONCAT_NAME_F(fixture, method) : public fixture<WeirTypes...> { \
   protected:                                                                                      \
    using Base = fixture<WeirTypes...>;                                                            \
    void BenchmarkCase(::benchmark::State&) override;                                              \
  };                                                                                               \
  template <class... WeirTypes>                                                                    \
  void BENCHMARK_TEMPLATE_PRIVATE_CONCAT_NAME_F(fixture, method)<WeirTypes...>::BenchmarkCase
#define BENCHMARK_TEMPLATE_INSTANTIATE_F(fixture, method, ...) \
  BENCHMARK_TEMPLATE_PRIVATE_INSTANTIATE_F(fixture, method, _, __VA_ARGS__)
#define BENCHMARK_TEMPLATE_PRIVATE_INSTANTIATE_F(fixture, method, unique_name, ...)        \
  BENCHMARK_PRIVATE_REGISTER_F(BENCHMARK_TEMPLATE_PRIVATE_CONCAT_NAME_F(fixture, method) < \
                               __VA_ARGS__ >)                                              \
      ->Name(#fixture "<" #__VA_ARGS__ ">/" #method)

/// It ends in a declaration, so that a semicolon may follow.
#define BENCHMARK_MAIN()                                                                  \
  int main(int argc, char** argv) { return ::benchmark::internal::run_main(argc, argv); } \
  int main(int, char**)

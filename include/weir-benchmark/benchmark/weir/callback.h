/// A user's callable, as the library holds it. std::function takes far longer to compile.
#pragma once

#include <utility>

namespace benchmark {
namespace internal {

template <class... Parameters>
struct Callback {
  virtual ~Callback() = default;
  virtual void call(Parameters... parameters) = 0;

  /// The caller owns the result.
  template <class Callable>
  static Callback* of(Callable callable) {
    struct Holder final : Callback {
      explicit Holder(Callable&& given) : held(std::move(given)) {}
      void call(Parameters... parameters) override { held(parameters...); }
      Callable held;
    };
    return new Holder(std::move(callable));
  }
};

}  // namespace internal
}  // namespace benchmark

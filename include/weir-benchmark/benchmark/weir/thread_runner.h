/// For a case whose threads come from a pool of the suite's, such as OpenMP's.
#pragma once

#include <functional>
#include <memory>

#include "state.h"

namespace benchmark {

struct ThreadRunnerBase {
  virtual ~ThreadRunnerBase() = default;
  /// Must call `body` with each index from 0, all at the same time, and wait for them to return.
  virtual void RunThreads(const std::function<void(int)>& body) = 0;
};

using threadrunner_factory = std::function<std::unique_ptr<ThreadRunnerBase>(int)>;
using callback_function = std::function<void(const State&)>;

namespace internal {

using threadrunner_factory = ::benchmark::threadrunner_factory;

#if __cplusplus >= 201402L
using std::make_unique;
#else
template <class T, class... Arguments>
std::unique_ptr<T> make_unique(Arguments&&... arguments) {
  return std::unique_ptr<T>(new T(std::forward<Arguments>(arguments)...));
}
#endif

}  // namespace internal

}  // namespace benchmark

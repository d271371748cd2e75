/// Bodies whose mean is known in steps of one chain of multiplications. planted.py describes them
/// in the variable PLANTED, a line each.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace planted {

/// Each waits for the last, so whatever else a loop does is hidden beside them.
[[gnu::always_inline]] inline std::uint64_t take_steps(std::uint64_t value, std::uint64_t steps) {
  for (; steps > 0; --steps) {
    value *= 0x9e3779b97f4a7c15;
    asm volatile("" : "+r"(value));
  }
  return value;
}

struct Design {
  std::string name;
  std::uint64_t steps = 0;
  /// So many more in each iteration whose number ends a period; `phase` is the first one's number.
  std::uint64_t extra = 0;
  std::uint64_t period = 0;
  std::uint64_t phase = 0;
  /// The same in this many of 256 iterations, by chance.
  std::uint64_t chance = 0;
  /// One more for each so many iterations that have run.
  std::uint64_t drift = 0;
  std::uint64_t setup_ms = 0;
};

class Body {
 public:
  explicit Body(const Design& design) : design_(design), place_(design.phase) {
    std::this_thread::sleep_for(std::chrono::milliseconds{design.setup_ms});
  }

  std::uint64_t operator()() {
    std::uint64_t steps = design_.steps;
    if (++place_ == design_.period) {
      place_ = 0;
      steps += design_.extra;
    }
    if (design_.chance > 0 && (random_ = random_ * 48271 % 0x7fffffff) % 256 < design_.chance) {
      steps += design_.extra;
    }
    if (design_.drift > 0) steps += place_ / design_.drift;
    return value_ = take_steps(value_, steps);
  }

 private:
  Design design_;
  std::uint64_t place_;
  std::uint64_t random_ = 1;
  std::uint64_t value_ = 1;
};

inline std::vector<Design> designs() {
  const char* text = std::getenv("PLANTED");
  std::istringstream words(text != nullptr ? text : "");
  std::vector<Design> all;
  for (Design one; words >> one.name >> one.steps >> one.extra >> one.period >> one.phase >>
                   one.chance >> one.drift >> one.setup_ms;) {
    all.push_back(one);
  }
  return all;
}

}  // namespace planted

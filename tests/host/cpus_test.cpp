#include "host/cpus.hpp"

#include <sched.h>

#include <thread>

#include <gtest/gtest.h>

#include <weir/error.hpp>

namespace weir::host {
namespace {

TEST(Cpus, ReadsListsInTheOrderGiven) {
  EXPECT_EQ(parse_cpus("7, 0,2-4"), (std::vector{7, 0, 2, 3, 4}));
  for (const char* text : {"", "1,", "3-1", "-1", "a", "0-99999", "1 2"}) {
    EXPECT_THROW(parse_cpus(text), InputError) << text;
  }
}

TEST(Cpus, PinsAThreadOrSaysWhyNot) {
  std::thread([] {
    const int cpu = usable_cpus().back();
    pin_this_thread(cpu);
    EXPECT_EQ(sched_getcpu(), cpu);
    EXPECT_EQ(usable_cpus(), std::vector{cpu});
    EXPECT_THROW(pin_this_thread(8191), InputError);
  }).join();
}

}  // namespace
}  // namespace weir::host

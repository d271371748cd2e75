/// Property tests: inside a TEST, `expect_property([](int generated) { RC_ASSERT(...); })`.
/// CTest fixes the seed.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

template <class Property>
void expect_property(Property property) {
  EXPECT_TRUE(rc::check(property));
}

#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

/// A test whose body is run on many generated arguments. RC_PARAMS holds the seed.
#define PROPERTY(suite, name, arguments)                                    \
  void property_##suite##_##name arguments;                                 \
  TEST(suite, name) { EXPECT_TRUE(rc::check(&property_##suite##_##name)); } \
  void property_##suite##_##name arguments

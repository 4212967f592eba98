#include "core/parse_real.h"

#include <gtest/gtest.h>

#include <limits>

namespace pyflame_vision::testing {
namespace {

using Limits = std::numeric_limits<double>;

TEST(ParseReal, ReadsTheNumberAtTheStart) {
  EXPECT_EQ(parse_real("0.1"), 0.1);
  EXPECT_EQ(parse_real("-9999 metres"), -9999);
  EXPECT_EQ(parse_real("5e-324"), Limits::denorm_min());
  EXPECT_EQ(parse_real("-inf"), -Limits::infinity());
  EXPECT_TRUE(std::isnan(parse_real("nan").value_or(0)));
}

TEST(ParseReal, RefusesWhatNoDoubleHolds) {
  for (const char* text : {"", "e5", "1e309", "-1e309", "1e-400"})
    EXPECT_EQ(parse_real(text), std::nullopt) << text;
}

}  // namespace
}  // namespace pyflame_vision::testing

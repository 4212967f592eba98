#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "targets.h"

namespace pyflame_vision::testing {
namespace {

TEST(Fuzz, InputsThatOnceShowedAFaultShowNone) {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(FOUND_INPUTS)) {
    if (!entry.is_regular_file()) continue;
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string input(std::istreambuf_iterator<char>(file), {});
    EXPECT_NO_THROW(fuzz::run(entry.path().parent_path().filename().string(), input)) << entry;
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace pyflame_vision::testing

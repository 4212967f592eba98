#include "core/cpu_budget.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace pyflame_vision::testing {
namespace {

TEST(CpuBudget, OmpNumThreadsCountsByItsFirstItem) {
  for (const char* value : {"3", " 3 ", "3,1", "+3", "3 , x"})
    EXPECT_EQ(omp_thread_count(value), 3) << value;
  for (const char* value : {"", " ", "0", "-2", "all", "3x", "2.5", "3 4", ",3", "99999999999"})
    EXPECT_EQ(omp_thread_count(value), std::nullopt) << value;
}

class Cgroups : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }
  void join(const std::string& groups, const std::string& mounts) const {
    write("/proc/self/cgroup", groups);
    write("/proc/self/mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounts);
  }
  std::optional<int> quota() const { return cgroup_cpu_quota(root_); }

 private:
  std::string root_ = ::testing::TempDir() + "cgroups-XXXXXX";
};

constexpr const char* kUnified = "30 20 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw";

TEST_F(Cgroups, AQuotaIsRoundedUp) {
  join("0::/", kUnified);
  for (const auto& [text, cores] : {std::pair{"1000 100000", 1},
                                    {"200000 100000", 2},
                                    {"200001 100000", 3},
                                    {"200000 50000", 4}}) {
    write("/sys/fs/cgroup/cpu.max", text);
    EXPECT_EQ(quota(), cores) << text;
  }
}

TEST_F(Cgroups, WhatIsMissingOrUnreadableSetsNoQuota) {
  EXPECT_EQ(quota(), std::nullopt);
  join("0::/", kUnified);
  EXPECT_EQ(quota(), std::nullopt);
  for (const char* text : {"max 100000", "", "100000", "100000 0", "junk"}) {
    write("/sys/fs/cgroup/cpu.max", text);
    EXPECT_EQ(quota(), std::nullopt) << text;
  }
}

TEST_F(Cgroups, TheTightestAncestorCounts) {
  join("0::/pods/a:b/job", kUnified);
  write("/sys/fs/cgroup/pods/other/cpu.max", "100000 100000");
  write("/sys/fs/cgroup/pods/cpu.max", "800000 100000");
  write("/sys/fs/cgroup/pods/a:b/cpu.max", "300000 100000");
  write("/sys/fs/cgroup/pods/a:b/job/cpu.max", "500000 100000");
  EXPECT_EQ(quota(), 3);
  write("/sys/fs/cgroup/pods/a:b/job/cpu.max", "200000 100000");
  EXPECT_EQ(quota(), 2);
}

TEST_F(Cgroups, Version1IsReadFromTheCpuController) {
  join("5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/",
       "31 20 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
       "32 20 0:28 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
       "33 20 0:29 / /cg/unified rw - cgroup2 cgroup2 rw");
  for (const std::string folder : {"/cg/cpuset/job", "/cg/cpu,cpuacct/job"}) {
    write(folder + "/cpu.cfs_quota_us", "50000");
    write(folder + "/cpu.cfs_period_us", "100000");
  }
  write("/cg/cpu,cpuacct/job/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(quota(), std::nullopt);
  write("/cg/cpu,cpuacct/job/cpu.cfs_quota_us", "250000");
  EXPECT_EQ(quota(), 3);
}

TEST_F(Cgroups, AMountMayShowOnlyPartOfTheTree) {
  const std::string mount = R"(30 20 0:26 /my\134x2dpod /c\040g rw - cgroup2 cgroup2 rw)";
  write("/c g/cpu.max", "400000 100000");
  write("/c g/job/cpu.max", "200000 100000");
  join(R"(0::/my\x2dpod)", mount);
  EXPECT_EQ(quota(), 4);
  join(R"(0::/my\x2dpod/job)", mount);
  EXPECT_EQ(quota(), 2);
  join(R"(0::/my\x2dpod2)", mount);
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(Cgroups, AGroupOutsideTheNamespaceIsNotBoundByItsQuota) {
  join("0::/../other", kUnified);
  write("/sys/fs/cgroup/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), std::nullopt);
}

}  // namespace
}  // namespace pyflame_vision::testing

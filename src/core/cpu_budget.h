#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pyflame_vision {

/// The first item of a value of OMP_NUM_THREADS, if it is a positive number.
std::optional<int> omp_thread_count(std::string_view value);

/// The tightest CPU quota of this process's cgroups and their ancestors, in cores rounded up.
/// `root` is put before every path that is read.
std::optional<int> cgroup_cpu_quota(const std::string& root = "");

/// How many threads can run at once: the least of the CPU affinity and the two above.
int cpu_budget();

}  // namespace pyflame_vision

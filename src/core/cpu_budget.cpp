#include "core/cpu_budget.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

namespace pyflame_vision {
namespace {

int cores_in_affinity() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// mountinfo writes blanks and backslashes in octal, as "\040".
std::string unescaped_mount_path(std::string path) {
  for (size_t at = 0; at + 3 < path.size(); ++at) {
    unsigned char code = 0;
    if (path[at] == '\\' &&
        std::from_chars(&path[at + 1], &path[at + 4], code, 8).ec == std::errc())
      path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

/// Lines read "id:controllers:path". Version 2 names no controllers.
std::optional<std::string> own_cgroup(const std::string& root, bool is_v2) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);)
    if (is_v2 ? controllers.empty() : lists_cpu(controllers)) return path;
  return std::nullopt;
}

/// A container's mount shows only the groups under `top`. Gives "" for `top` itself, or "/a/b".
std::optional<std::string> cgroup_below(std::string top, std::string group) {
  if (top == "/") top.clear();
  if (group == "/") group.clear();
  if (!(group + '/').starts_with(top + '/')) return std::nullopt;
  group.erase(0, top.size());
  if ((group + '/').starts_with("/../")) return std::nullopt;
  return group;
}

std::optional<int> quota_in(const std::string& folder, bool is_v2) {
  int64_t quota = 0, period = 0;  // No quota is "max" in version 2, and -1 in version 1.
  if (is_v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

}  // namespace

std::optional<int> omp_thread_count(std::string_view value) {
  std::istringstream item(std::string(value.substr(0, value.find(','))));
  int count = 0;
  char more = 0;
  if (!(item >> count) || item >> more || count < 1) return std::nullopt;
  return count;
}

std::optional<int> cgroup_cpu_quota(const std::string& root) {
  std::optional<int> least;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // "id parent device top place options [tags] - type source controllers"
    const size_t dash = line.find(" - ");
    if (dash == std::string::npos) continue;
    std::string unused, top, place, type, controllers;
    std::istringstream(line) >> unused >> unused >> unused >> top >> place;
    std::istringstream(line.substr(dash + 3)) >> type >> unused >> controllers;
    const bool is_v2 = type == "cgroup2";
    if (!is_v2 && (type != "cgroup" || !lists_cpu(controllers))) continue;

    const auto group = own_cgroup(root, is_v2);
    const auto below = group ? cgroup_below(unescaped_mount_path(top), *group) : std::nullopt;
    if (!below) continue;
    const std::string mount = root + unescaped_mount_path(place);
    for (std::string folder = mount + *below;; folder.resize(folder.rfind('/'))) {
      if (const auto quota = quota_in(folder, is_v2))
        least = std::min(*quota, least.value_or(INT_MAX));
      if (folder.size() <= mount.size()) break;
    }
  }
  return least;
}

int cpu_budget() {
  const char* asked = std::getenv("OMP_NUM_THREADS");
  return std::min({cores_in_affinity(),
                   omp_thread_count(asked != nullptr ? asked : "").value_or(INT_MAX),
                   cgroup_cpu_quota().value_or(INT_MAX)});
}

}  // namespace pyflame_vision

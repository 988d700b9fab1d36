#include "engine/core_quota.h"

#include <algorithm>
#include <climits>
#include <fstream>
#include <string>

#include "engine/base.h"

namespace weir {
namespace {

/// Version 2 of control groups has both numbers in one file, and version 1 a file for each.
Index quota_of(const std::filesystem::path& group) {
  Index quota = 0;
  Index period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? ceil_div(quota, period) : INT_MAX;
}

}  // namespace

int core_quota(const std::filesystem::path& root) {
  Index cores = INT_MAX;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string controllers;
  std::string path;
  while (std::getline(groups.ignore(INT_MAX, ':'), controllers, ':') && std::getline(groups, path)) {
    // A group's limit holds for all below it. A container may see only its own, as the top one.
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    cores = std::min(cores, quota_of(group));
    for (const std::filesystem::path& name : std::filesystem::path(path).relative_path())
      cores = std::min(cores, quota_of(group /= name));
  }
  return static_cast<int>(cores);
}

}  // namespace weir

#pragma once

#include <filesystem>

namespace weir {

/// How many cores' worth of time the process's control groups allow it, rounded up, or `INT_MAX` without a
/// limit. This is how containers and systemd limit a program. `root` holds `proc` and `sys`.
int core_quota(const std::filesystem::path& root = "/");

}  // namespace weir

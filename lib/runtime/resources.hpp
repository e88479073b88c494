// What this process may really use.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "runtime/bytes.hpp"

namespace vastsort {

struct GroupLimits {
  std::optional<std::uint64_t> memory{};  // What is left, counting file cache as free.
  std::optional<unsigned> cpus{};
  std::optional<std::uint64_t> tasks{};  // How many more threads may start.
};

/// The tightest limits of the process's cgroups (v1 or v2) and their parents.
GroupLimits cgroup_limits(const std::filesystem::path& membership = "/proc/self/cgroup",
                          const std::filesystem::path& mounts = "/sys/fs/cgroup");

/// What the process and its files' cache may fill: the least of free memory, the cgroup's and `ulimit -m`.
std::uint64_t resident_memory_left();

/// How much of that the limits on address space and data let the process take for records.
std::uint64_t usable_memory(std::uint64_t resident_left = resident_memory_left());

/// The least of the affinity mask and the cgroup's quota.
unsigned usable_cpus();

/// How many threads the limits on address space and on tasks have room for.
unsigned most_threads();

/// Whether a limit or strict overcommit can make even a small allocation fail.
bool allocations_may_fail();

/// How many more descriptors may be opened, less a few for the job's own needs.
std::size_t spare_descriptors();

/// Whether a GPU driver has a device node. Far cheaper than asking OpenCL.
bool has_gpu_node();

}  // namespace vastsort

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
std::uint64_t resident_memory_left(const GroupLimits& group = cgroup_limits());

/// How much of that the limits on address space and data let the process take for records.
std::uint64_t usable_memory(std::uint64_t resident_left = resident_memory_left());

/// A job passes its input, its runs or chunk, and its output through memory. If they do not all fit in what
/// is left, the page cache only costs time, and evicts what other programs have there.
constexpr bool outgrows_page_cache(std::uint64_t resident_left, std::uint64_t job_bytes) {
  constexpr std::uint64_t passes_through_memory = 3;
  return job_bytes > resident_left / passes_through_memory;
}

/// The least of the affinity mask and the cgroup's quota.
unsigned usable_cpus(const GroupLimits& group = cgroup_limits());

/// How many threads the limits on address space and on tasks have room for.
unsigned most_threads(const GroupLimits& group = cgroup_limits());

/// Whether a limit or strict overcommit can make even a small allocation fail.
bool allocations_may_fail();

/// How many more descriptors may be opened, less a few for the job's own needs.
std::size_t spare_descriptors();

/// Whether a GPU driver has a device node. Far cheaper than asking OpenCL.
bool has_gpu_node();

}  // namespace vastsort

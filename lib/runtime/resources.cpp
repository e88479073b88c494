#include "runtime/resources.hpp"

#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace vastsort {
namespace {

namespace fs = std::filesystem;
constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t thread_ceiling = 1024;

/// The number that starts the file, or that follows `label` in it. "max" and "-1" are no number.
std::optional<std::uint64_t> read_number(const fs::path& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) continue;
  std::int64_t number = 0;
  if (!(file >> number) || number < 0) return std::nullopt;
  return number;
}

template <class Number>
void tighten(std::optional<Number>& limit, std::uint64_t value) {
  if (!limit || value < *limit) limit = static_cast<Number>(value);
}

void read_memory(const fs::path& group, bool version_2, GroupLimits& limits) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    const auto limit = read_number(group / name);
    if (!limit) continue;
    std::uint64_t used =
        read_number(group / (version_2 ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
    for (const std::string cache : {"active_file", "inactive_file"}) {
      used = left_after(used,
                        read_number(group / "memory.stat", version_2 ? cache : "total_" + cache).value_or(0));
    }
    // Cached inodes and directory entries are given up like file pages. Version 1 counts them only among
    // the kernel's other memory, which is little beside them.
    const auto slab = version_2 ? read_number(group / "memory.stat", "slab_reclaimable")
                                : read_number(group / "memory.kmem.usage_in_bytes");
    used = left_after(used, slab.value_or(0));
    tighten(limits.memory, left_after(*limit, used));
  }
}

void read_cpus(const fs::path& group, bool version_2, GroupLimits& limits) {
  const auto quota = read_number(group / (version_2 ? "cpu.max" : "cpu.cfs_quota_us"));
  if (!quota) return;
  const auto period = version_2 ? read_number(group / "cpu.max", std::to_string(*quota))
                                : read_number(group / "cpu.cfs_period_us");
  if (period.value_or(0) > 0)
    tighten(limits.cpus, std::max<std::uint64_t>((*quota + *period - 1) / *period, 1));
}

void read_tasks(const fs::path& group, GroupLimits& limits) {
  if (const auto limit = read_number(group / "pids.max")) {
    tighten(limits.tasks, left_after(*limit, read_number(group / "pids.current").value_or(0)));
  }
}

std::uint64_t soft_limit(int resource) {
  rlimit limit{};
  return ::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : unlimited;
}

std::uint64_t address_space_left() {
  std::uint64_t left = unlimited;
  for (const auto& [resource, label] : {std::pair{RLIMIT_AS, "VmSize:"}, std::pair{RLIMIT_DATA, "VmData:"}}) {
    const std::uint64_t limit = soft_limit(resource);
    if (limit == unlimited) continue;
    left = std::min(left, left_after(limit, read_number("/proc/self/status", label).value_or(0) * 1024));
  }
  return left;
}

/// Under ulimit -u, which counts the threads of all the user's processes, and does not bind root.
std::uint64_t user_tasks_left() {
  std::uint64_t left = soft_limit(RLIMIT_NPROC);
  struct sysinfo machine {};
  if (::getuid() == 0 || ::sysinfo(&machine) != 0 || left > machine.procs + thread_ceiling) return unlimited;
  std::error_code ignored;
  for (const auto& process : fs::directory_iterator("/proc", ignored)) {
    struct stat tasks {};
    if (::stat((process.path() / "task").c_str(), &tasks) != 0 || tasks.st_uid != ::getuid()) continue;
    left = left_after(left, tasks.st_nlink - 2);  // A directory has a link for each one in it, and two more.
  }
  return left;
}

}  // namespace

GroupLimits cgroup_limits(const fs::path& membership, const fs::path& mounts) {
  GroupLimits limits;
  std::ifstream lines(membership);
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    const bool version_2 = controllers.empty();
    const auto controls = [&](const std::string& name) {
      return version_2 || ("," + controllers + ",").find("," + name + ",") != std::string::npos;
    };
    // A container sees its own group at the mount's root, whatever the path says; the walk ends there.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (controls("memory")) read_memory(mounts / (version_2 ? "" : "memory") / group, version_2, limits);
      if (controls("cpu")) read_cpus(mounts / (version_2 ? "" : "cpu") / group, version_2, limits);
      if (controls("pids")) read_tasks(mounts / (version_2 ? "" : "pids") / group, limits);
      if (group.empty()) break;
    }
  }
  return limits;
}

std::uint64_t resident_memory_left(const GroupLimits& group) {
  const auto available = read_number("/proc/meminfo", "MemAvailable:");
  const std::uint64_t machine =
      available ? *available * 1024 : ::sysconf(_SC_AVPHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return std::min({machine, group.memory.value_or(unlimited), soft_limit(RLIMIT_RSS)});
}

std::uint64_t usable_memory(std::uint64_t resident_left) {
  // The rest of the address space goes to thread stacks and malloc's arenas, which reserve more than they
  // use.
  return std::min(resident_left, address_space_left() / 2);
}

unsigned usable_cpus(const GroupLimits& group) {
  const auto allowed = static_cast<unsigned>(tbb::info::default_concurrency());
  return std::min(allowed, group.cpus.value_or(allowed));
}

unsigned most_threads(const GroupLimits& group) {
  constexpr std::uint64_t reserved_by_a_thread = 72 << 20;  // Its stack and malloc arena.
  // TBB ends the process if a thread fails to start, so half of the tasks are left for others.
  const std::uint64_t tasks = std::min(user_tasks_left(), group.tasks.value_or(unlimited));
  return static_cast<unsigned>(
      std::min({address_space_left() / 3 / reserved_by_a_thread + 1, tasks / 2 + 1, thread_ceiling}));
}

bool allocations_may_fail() {
  constexpr std::uint64_t strict = 2;
  return address_space_left() != unlimited || read_number("/proc/sys/vm/overcommit_memory") == strict;
}

std::size_t spare_descriptors() {
  constexpr std::uint64_t own_needs = 8;
  std::error_code ignored;
  const auto open = std::distance(fs::directory_iterator("/proc/self/fd", ignored), {});
  return left_after(soft_limit(RLIMIT_NOFILE), open + own_needs);
}

bool has_gpu_node() {
  glob_t found{};
  const bool any = ::glob("/dev/{nvidiactl,kfd,dxg,mali0,dri/renderD*}", GLOB_BRACE, nullptr, &found) == 0;
  ::globfree(&found);
  return any;
}

}  // namespace vastsort

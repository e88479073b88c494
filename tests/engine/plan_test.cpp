// The plan and the process's limits, which decide a job's resources before it does any I/O.

#include "plan/plan.hpp"

#include <fmt/format.h>

#include "cpu/slice_sorter.hpp"
#include "engine/draw.hpp"
#include "runtime/resources.hpp"
#include "support/catch.hpp"
#include "support/scratch_files.hpp"

namespace {

using namespace vastsort;

/// Plain, counted, summed, indexed, text and compressed sorts, for budgets from the least to 1 TiB.
void for_each_demand(const std::function<void(Demand)>& use) {
  for (const std::size_t size : {1, 4, 8, 13, 100, 4096, 100'000, 1 << 20}) {
    for (std::uint64_t memory = std::max(mib, 8 * size); memory <= mib * mib; memory += memory * 2 / 3) {
      for (const unsigned threads : {1, 2, 5, 16, 32}) {
        const Demand plain{{}, size, size, size, 0, memory, threads};
        use(plain);
        use({{}, size, size + 24, size, 0, memory, threads});
        use({{}, size + 8, size + 8, size, 0, memory, threads});
        use({{}, 9, 9, size, 21, memory, threads});
        use({{}, size, size, size, 2 * size + 1, memory, threads, true});
      }
    }
  }
}

std::string describe(const Demand& demand) {
  return fmt::format("{} records of {}, {} and {} bytes, lines of {}, in {} bytes on {} threads",
                     std::int64_t(demand.records.value_or(-1)), demand.input_size, demand.chunk_size,
                     demand.group_size, demand.line_size, demand.memory, demand.threads);
}

bool keeps_budget(const Demand& demand) {
  const Plan plan = make_plan(demand);
  const std::uint64_t lanes =
      plan.lanes * plan.slice_records * SliceSorter::bytes_per_record(demand.group_size);
  const std::uint64_t chunk = plan.chunk_records * demand.chunk_size;
  const std::uint64_t least_merge = 2 * plan.fan_in * plan.frame_records * demand.group_size;
  return lanes + std::max({chunk, plan.merge_bytes, least_merge}) <= demand.memory + plan_allowance &&
         plan.fan_in >= 2 && plan.lanes >= 1 && plan.slice_records >= 2 && plan.slot_records >= 1 &&
         plan.frame_records >= 1 &&
         plan.chunk_records >= std::min<std::uint64_t>(demand.records.value_or(2), 2);
}

class MadeUpGroups {
 public:
  explicit MadeUpGroups(const std::string& membership) : membership_(files_.file("cgroup", membership)) {}

  void set(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(files_.path("fs/" + name)).parent_path());
    files_.file("fs/" + name, text + '\n');
  }

  GroupLimits limits() const { return cgroup_limits(membership_, files_.path("fs")); }

 private:
  ScratchFiles files_;
  std::string membership_;
};

}  // namespace

TEST_CASE("a plan keeps its budget at any size") {
  for_each_demand([](Demand demand) {
    const std::uint64_t full = demand.memory / demand.chunk_size;
    if (!keeps_budget(demand)) FAIL(describe(demand));
    for (const std::uint64_t records : {0UL, 1UL, full / 9, full - 1, full + 1, 1000 * full, 1UL << 40}) {
      demand.records = records;
      if (!keeps_budget(demand)) FAIL(describe(demand));
    }
  });
  SUCCEED();
}

TEST_CASE("input that fits is not spilled") {
  for_each_demand([](Demand demand) {
    if (demand.memory < 32 * demand.line_size) return;  // The lanes of such long lines take most of it.
    demand.records = demand.memory / 10 * 9 / demand.chunk_size;
    if (make_plan(demand).chunk_records < demand.records) FAIL(describe(demand));
  });
  SUCCEED();
}

TEST_CASE("400 budgets of input take one merge pass, and 2^40 records two") {
  const auto passes = [](std::uint64_t records) {
    const Plan plan = make_plan({records, 8, 8, 8, 0, 1024 * mib, 16});
    int count = 0;
    for (std::uint64_t merged = plan.chunk_records; merged < records; merged *= plan.fan_in) ++count;
    return count;
  };
  CHECK(passes(400 * 128 * mib) == 1);
  CHECK(passes(1UL << 40) == 2);
}

TEST_CASE("one chunk may hold more than 2^32 records") {
  CHECK(make_plan({5UL << 30, 1, 1, 1, 0, 8192 * mib, 2}).chunk_records == 5UL << 30);
}

TEST_CASE("a GPU is left out of small jobs and pipes") {
  CHECK_FALSE(gpu_pays({1'000'000, 8, 8, 8, 0, 1024 * mib, 1}));
  CHECK_FALSE(gpu_pays({{}, 8, 8, 8, 0, 1024 * mib, 1}));
  CHECK(gpu_pays({1UL << 33, 8, 8, 8, 0, 1024 * mib, 2}));
}

TEST_CASE("cgroup v2 gives the tightest limits of a group and its parents") {
  const MadeUpGroups groups("0::/slurm/job:1/step\n");
  groups.set("slurm/job:1/step/memory.max", "max");
  groups.set("slurm/job:1/step/cpu.max", "max 100000");
  CHECK(!groups.limits().memory);
  CHECK(!groups.limits().cpus);

  groups.set("slurm/job:1/memory.max", "1000");
  groups.set("slurm/job:1/memory.current", "700");
  groups.set("slurm/job:1/memory.stat", "anon 200\nfile 500\nshmem 100\ninactive_file 300\nactive_file 100");
  groups.set("slurm/cpu.max", "250000 100000");
  CHECK(groups.limits().memory == 700U);
  CHECK(groups.limits().cpus == 3U);

  groups.set("slurm/job:1/step/memory.high", "600");
  groups.set("slurm/job:1/step/cpu.max", "100000 100000");
  CHECK(groups.limits().memory == 600U);
  CHECK(groups.limits().cpus == 1U);

  groups.set("slurm/job:1/step/memory.current", "650");
  CHECK(groups.limits().memory == 0U);

  groups.set("slurm/pids.max", "20");
  groups.set("slurm/pids.current", "14");
  CHECK(groups.limits().tasks == 6U);
}

TEST_CASE("cgroup v1 is found under each controller's name") {
  // The kernel may list a mount's controllers in another order than the mount's name does.
  const MadeUpGroups groups("9:cpuset:/other\n5:cpuacct,cpu:/job\n4:memory:/job\n1:name=systemd:/\n0::/\n");
  groups.set("memory/job/memory.limit_in_bytes", "9223372036854771712");
  groups.set("cpu/job/cpu.cfs_quota_us", "-1");
  groups.set("cpu/job/cpu.cfs_period_us", "100000");
  CHECK(groups.limits().memory > 1UL << 62);
  CHECK(!groups.limits().cpus);

  groups.set("memory/job/memory.limit_in_bytes", "5000");
  groups.set("memory/job/memory.usage_in_bytes", "3000");
  groups.set("memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 1500\ntotal_active_file 500");
  groups.set("cpu/job/cpu.cfs_quota_us", "20000");
  CHECK(groups.limits().memory == 4000U);
  CHECK(groups.limits().cpus == 1U);
}

TEST_CASE("a container's group is at the root of its mount") {
  const MadeUpGroups groups("4:memory:/docker/abc\n");
  groups.set("memory/memory.limit_in_bytes", "2048");
  CHECK(groups.limits().memory == 2048U);
  CHECK(!MadeUpGroups("").limits().memory);
}

TEST_CASE("a cgroup's reclaimable slab is free memory") {
  const MadeUpGroups unified("0::/\n");
  unified.set("memory.max", "1000");
  unified.set("memory.current", "990");
  unified.set("memory.stat", "anon 40\nslab_reclaimable 900\nslab_unreclaimable 50\nslab 950");
  CHECK(unified.limits().memory == 910U);

  const MadeUpGroups older("4:memory:/\n");
  older.set("memory/memory.limit_in_bytes", "1000");
  older.set("memory/memory.usage_in_bytes", "990");
  older.set("memory/memory.kmem.usage_in_bytes", "950");
  CHECK(older.limits().memory == 960U);
}

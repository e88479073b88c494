// The plan and the process's limits, which decide a job's resources before it does any I/O.

#include "plan/plan.hpp"

#include <fmt/format.h>

#include "plan/device_model.hpp"
#include "plan/tuning.hpp"
#include "record/scratch.hpp"
#include "runtime/resources.hpp"
#include "support/catch.hpp"
#include "support/scratch_files.hpp"

namespace {

using namespace vastsort;

Workload workload(std::optional<std::uint64_t> records, std::size_t size, std::uint64_t budget,
                  unsigned threads) {
  const auto weight = records ? std::optional(*records * size) : std::nullopt;
  return {.weight = weight,
          .memory_needed = weight,
          .record_weight = size,
          .group_weight = size,
          .input_size = size,
          .budget = budget,
          .threads = threads};
}

/// Plain, counted, indexed, dumped and compressed sorts, and those of text, for budgets from the least to 1
/// TiB.
void for_each_workload(const std::function<void(Workload)>& use) {
  for (const std::size_t size : {1, 4, 8, 13, 100, 4096, 100'000, 1 << 20}) {
    for (std::uint64_t budget = std::max(mib, 8 * size); budget <= mib * mib; budget += budget * 2 / 3) {
      for (const unsigned threads : {1, 2, 5, 16, 32}) {
        const auto use_changed = [&](const std::function<void(Workload&)>& change) {
          Workload load = workload({}, size, budget, threads);
          change(load);
          use(load);
        };
        use_changed([](Workload&) {});
        use_changed([&](Workload& load) { load.group_weight = size + 24; });
        use_changed([&](Workload& load) { load.record_weight = load.group_weight = size + 8; });
        use_changed([](Workload& load) { load.record_weight = load.group_weight = 9, load.line_size = 21; });
        use_changed([&](Workload& load) {
          load.line_size = 2 * size + 1, load.run_compression = RunCompression::always;
        });
        use_changed([](Workload& load) {
          load.record_weight = load.group_weight = weight_of_offset;
          load.input_size = 0;
          load.has_offsets = load.size_is_estimate = true;
        });
      }
    }
  }
}

std::string describe(const Workload& load) {
  return fmt::format("a weight of {} in records of {}, {} and {}, lines of {}, in {} bytes on {} threads",
                     std::int64_t(load.weight.value_or(-1)), load.input_size, load.record_weight,
                     load.group_weight, load.line_size, load.budget, load.threads);
}

bool keeps_budget(const Workload& load) {
  const Plan plan = make_plan(load);
  const std::uint64_t scratch =
      plan.slots * plan.slice_records * Scratch::bytes_per_record(load.group_weight, load.has_offsets);
  const std::uint64_t records = std::max({plan.first_chunk_bytes, plan.chunk_bytes, plan.merge_bytes});
  const std::uint64_t two_records =
      std::min<std::uint64_t>(load.weight.value_or(UINT64_MAX), 2 * load.record_weight);
  return scratch + records + plan.mapped_bytes + 2 * plan.io_bytes <=
             load.budget + tuning::allowed_overdraft &&
         plan.slots >= 1 && plan.slice_records >= 2 && plan.transfer_records >= 1 &&
         plan.frame_bytes >= load.group_weight &&
         std::min(plan.first_chunk_bytes, plan.chunk_bytes) >= two_records;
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
  for_each_workload([](Workload load) {
    const std::uint64_t full = load.budget / load.record_weight;
    load.needs_io_buffers = true;
    if (!keeps_budget(load)) FAIL(describe(load));
    for (const std::uint64_t records : {0UL, 1UL, full / 9, full - 1, full + 1, 1000 * full, 1UL << 40}) {
      load.weight = load.memory_needed = records * load.record_weight;
      if (!keeps_budget(load)) FAIL(describe(load));
    }
  });
  SUCCEED();
}

TEST_CASE("input that fits is not spilled") {
  for_each_workload([](Workload load) {
    if (load.budget < 32 * load.line_size) return;  // The slots of such long lines take most of it.
    load.weight = load.memory_needed = load.budget / 10 * 9 / load.record_weight * load.record_weight;
    if (make_plan(load).first_chunk_bytes < load.weight) FAIL(describe(load));
  });
  SUCCEED();
}

TEST_CASE("400 budgets of input take one merge pass, and 2^40 records two") {
  const auto passes = [](std::uint64_t records) {
    const Plan plan = make_plan(workload(records, 8, gib, 16));
    const std::uint64_t fan_in = fan_in_for(plan, gib - plan.scratch_bytes, 0);
    int count = 0;
    for (std::uint64_t merged = plan.chunk_bytes / 8; merged < records; merged *= fan_in) ++count;
    return count;
  };
  CHECK(passes(400 * 128 * mib) == 1);
  CHECK(passes(1UL << 40) == 2);
}

TEST_CASE("one chunk may hold more than 2^32 records") {
  CHECK(make_plan(workload(5 * gib, 1, 8 * gib, 2)).first_chunk_bytes == 5 * gib);
}

TEST_CASE("a GPU helps with a pipe only on few threads, and later than with a file") {
  const std::uint64_t weight = help_threshold(workload({}, 8, 64 * gib, 2)).value().weight;
  CHECK(gpu_pays(workload(weight / 16, 8, 64 * gib, 2)));
  CHECK(weight < 2 * gib);
  CHECK(help_threshold(workload({}, 8, 64 * gib, 2), true).value().weight > 2 * weight);
  CHECK_FALSE(help_threshold(workload({}, 8, 64 * gib, 16)));
}

TEST_CASE("a GPU is not opened at the start of a small job or a pipe") {
  CHECK_FALSE(gpu_pays(workload(1'000'000, 8, gib, 1)));
  CHECK_FALSE(gpu_pays(workload({}, 8, gib, 1)));
  CHECK(gpu_pays(workload(8 * gib, 8, gib, 2)));
}

TEST_CASE("a GPU must save more when it has to compile its kernels") {
  const Workload load = workload(gib, 8, 64 * gib, 16);
  CHECK(gpu_pays(load));
  CHECK_FALSE(gpu_pays(load, true));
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

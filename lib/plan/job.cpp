#include "plan/job.hpp"

#include <tbb/info.h>

#include <algorithm>

#include "io/output_file.hpp"
#include "plan/tuning.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

DeviceChoice choose_device(const Options& options) {
  const std::string& device = options.device;
  const bool is_number = !device.empty() && device.find_first_not_of("0123456789") == std::string::npos;
  if (!is_number && device != "auto" && device != "cpu" && device != "gpu" && device != "opencl") {
    fail("unknown device {}; use auto, cpu, gpu, opencl or a number from --list-devices", quote(device));
  }
  using enum DeviceChoice::Kind;
  if (options.algorithm != Algorithm::automatic) {
    if (device == "cpu") fail("--algorithm picks an OpenCL sort, so it cannot be combined with --device cpu");
    return {named, device == "auto" ? "opencl" : device};
  }
  if (device == "auto") return {automatic};
  return device == "cpu" ? DeviceChoice{cpu} : DeviceChoice{named, device};
}

Stats choose_resources(const Options& options, std::uint64_t usable, const GroupLimits& group) {
  if (options.buffer_size != 0 && options.buffer_size < tuning::least_budget) {
    fail("the buffer size (-S) must be at least 1 MiB, not {}; a bare number is KiB",
         format_size(options.buffer_size));
  }
  Stats stats;
  stats.seed = options.seed;
  // A quarter stays free for the program itself and for the file cache that its writes pass through.
  const std::uint64_t wanted = options.buffer_size != 0 ? options.buffer_size : usable / 2;
  stats.buffer_size = std::max(tuning::least_budget, std::min(wanted, usable / 4 * 3));

  const std::uint64_t affordable = std::min<std::uint64_t>(
      tuning::free_threads + stats.buffer_size / tuning::budget_per_further_thread, most_threads(group));
  stats.threads =
      std::min<std::uint64_t>(options.threads != 0 ? options.threads : usable_cpus(group), affordable);
  return stats;
}

}  // namespace

Job::Job(const Options& options, const std::string& output_path)
    : options_(options),
      device_(choose_device(options)),
      group_limits_(cgroup_limits()),
      machine_memory_(resident_memory_left(group_limits_)),
      stats_(choose_resources(options, usable_memory(machine_memory_), group_limits_)),
      budget_(stats_.buffer_size),
      temp_(options.temporary_directories, output_directory(output_path),
            std::min<std::size_t>(
                stats_.threads * std::max<std::size_t>(options.temporary_directories.size(), 1),
                spare_descriptors() / 4)),
      arena_(static_cast<int>(stats_.threads)) {
  if (threads() > static_cast<unsigned>(tbb::info::default_concurrency())) {
    extra_threads_.emplace(tbb::global_control::max_allowed_parallelism, threads());
  }
}

void Job::begin_phase(std::string_view name, std::optional<std::uint64_t> bytes) {
  if (quiet_ > 0) return;
  end_phase();
  progress_ = {name, 0, bytes};
  advance(0);
}

void Job::end_phase() {
  const Clock::time_point now = Clock::now();
  if (!progress_.phase.empty()) {
    auto phase = std::ranges::find(stats_.phases, progress_.phase, &Timing::name);
    if (phase == stats_.phases.end()) phase = stats_.phases.insert(phase, {std::string(progress_.phase)});
    phase->seconds += std::chrono::duration<double>(now - phase_started_).count();
    ++phase->calls;
  }
  progress_ = {};
  phase_started_ = now;
}

void Job::advance(std::uint64_t bytes) {
  if (quiet_ > 0) return;
  if (options_.stop.stop_requested()) throw Cancelled();
  if (!options_.progress) return;
  const std::lock_guard lock(progress_mutex_);
  progress_.bytes_done += bytes;
  options_.progress(progress_);
}

Stats Job::finish() {
  end_phase();
  stats_.temp_bytes = temp_.bytes_written();
  stats_.seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  return stats_;
}

}  // namespace vastsort

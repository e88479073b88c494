#include "plan/job.hpp"

#include <tbb/info.h>

#include <algorithm>

#include "io/output_file.hpp"
#include "runtime/message.hpp"
#include "runtime/resources.hpp"

namespace vastsort {
namespace {

constexpr std::uint64_t least_memory = 1 << 20;

std::string choose_device(const Options& options) {
  const std::string& device = options.device;
  const bool is_number = !device.empty() && device.find_first_not_of("0123456789") == std::string::npos;
  if (!is_number && device != "auto" && device != "cpu" && device != "gpu" && device != "opencl") {
    fail("unknown device {}; use auto, cpu, gpu, opencl or a number from --list-devices", quote(device));
  }
  if (options.algorithm == Algorithm::automatic) return device;
  if (device == "cpu") fail("--algorithm picks an OpenCL sort, so it cannot be combined with --device cpu");
  return device == "auto" ? "opencl" : device;
}

Stats choose_resources(const Options& options, std::uint64_t usable) {
  if (options.buffer_size != 0 && options.buffer_size < least_memory) {
    fail("the buffer size (-S) must be at least 1 MiB, not {}; a bare number is KiB",
         format_size(options.buffer_size));
  }
  Stats stats;
  // A quarter stays free for the program itself and for the file cache that its writes pass through.
  const std::uint64_t wanted = options.buffer_size != 0 ? options.buffer_size : usable / 2;
  stats.buffer_size = std::max(least_memory, std::min(wanted, usable / 4 * 3));

  // A thread's stack and allocator cost memory beside its buffers.
  constexpr std::uint64_t threads_for_free = 32;
  const std::uint64_t affordable =
      std::min<std::uint64_t>(threads_for_free + (stats.buffer_size >> 24), most_threads());
  stats.threads = std::min<std::uint64_t>(options.threads != 0 ? options.threads : usable_cpus(), affordable);
  return stats;
}

}  // namespace

Job::Job(const Options& options, const std::string& output_path)
    : Job(options, output_path, usable_memory()) {}

Job::Job(const Options& options, const std::string& output_path, std::uint64_t usable)
    : options_(options),
      device_(choose_device(options)),
      stats_(choose_resources(options, usable)),
      temp_(options.temporary_directories, output_directory(output_path),
            std::min<std::size_t>(
                stats_.threads * std::max<std::size_t>(options.temporary_directories.size(), 1),
                spare_descriptors() / 4)),
      arena_(static_cast<int>(stats_.threads)) {
  // The input passes through the same cache as the runs.
  temp_.assume_cached(less(usable, stats_.buffer_size) / 2);
  if (threads() > static_cast<unsigned>(tbb::info::default_concurrency())) {
    extra_threads_.emplace(tbb::global_control::max_allowed_parallelism, threads());
  }
}

SpoolMaker Job::spool_maker() {
  return [this] { return std::make_unique<Spool>(temp_); };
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

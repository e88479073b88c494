// What every mode shares: its resources, threads, temporary space, progress and statistics.
#pragma once

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <mutex>

#include "io/temp_space.hpp"
#include "runtime/memory_budget.hpp"
#include "runtime/resources.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

/// Options::device, once it has been checked.
struct DeviceChoice {
  enum class Kind { automatic, cpu, named };
  Kind kind;
  std::string name{};  // Of a named OpenCL device, as a DeviceRequest takes it.

  bool is_automatic() const { return kind == Kind::automatic; }
  bool is_named() const { return kind == Kind::named; }
};

class Job {
 public:
  /// Checks the resource options and fills in their defaults. `output_path` is "-" if there is no output
  /// file.
  Job(const Options& options, const std::string& output_path);

  const Options& options() const { return options_; }
  MemoryBudget& budget() { return budget_; }

  /// What the job and the page cache of its files may fill together.
  std::uint64_t machine_memory() const { return machine_memory_; }

  unsigned threads() const { return stats_.threads; }
  const DeviceChoice& device() const { return device_; }

  TempSpace& temp() { return temp_; }

  /// Calls `work` with TBB limited to the job's threads.
  template <class Work>
  auto run(Work&& work) {
    return arena_.execute(work);
  }

  /// Ends the timing of the last phase and starts another. `name` must outlive the job.
  void begin_phase(std::string_view name, std::optional<std::uint64_t> bytes);

  /// Reports progress, and throws Cancelled if asked to stop. Thread-safe.
  void advance(std::uint64_t bytes);

  /// While one lives, the phase stays as it is and advance() does nothing, so that neither can throw.
  class Quiet {
   public:
    explicit Quiet(Job& job) : job_(job) { ++job_.quiet_; }
    Quiet(const Quiet&) = delete;
    Quiet& operator=(const Quiet&) = delete;
    ~Quiet() { --job_.quiet_; }

   private:
    Job& job_;
  };

  Stats& stats() { return stats_; }
  const Stats& stats() const { return stats_; }

  /// Stops the clocks.
  Stats finish();

 private:
  using Clock = std::chrono::steady_clock;
  void end_phase();

  const Options& options_;
  DeviceChoice device_;
  GroupLimits group_limits_;  // Read once, since that is a good part of a small job.
  std::uint64_t machine_memory_;
  Stats stats_;
  MemoryBudget budget_;
  TempSpace temp_;
  std::optional<tbb::global_control> extra_threads_;
  tbb::task_arena arena_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point phase_started_;
  std::mutex progress_mutex_;
  Progress progress_;
  unsigned quiet_ = 0;
};

}  // namespace vastsort

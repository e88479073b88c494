// What every mode shares: its resources, threads, temporary space, progress and statistics.
#pragma once

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <chrono>
#include <mutex>

#include "input/input.hpp"
#include "io/temp_space.hpp"
#include "vastsort/vastsort.hpp"

namespace vastsort {

class Job {
 public:
  /// Checks the resource options and fills in their defaults. `output_path` is "-" if there is no output
  /// file.
  Job(const Options& options, const std::string& output_path);

  const Options& options() const { return options_; }
  std::uint64_t memory() const { return stats_.buffer_size - set_aside_; }

  /// Takes memory that is in use elsewhere off the budget.
  void set_aside(std::uint64_t bytes) { set_aside_ += bytes; }

  unsigned threads() const { return stats_.threads; }

  /// "auto", "cpu", or what a DeviceRequest takes.
  const std::string& device() const { return device_; }

  TempSpace& temp() { return temp_; }
  SpoolMaker spool_maker();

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
  Job(const Options& options, const std::string& output_path, std::uint64_t usable_memory);
  void end_phase();

  const Options& options_;
  std::string device_;
  Stats stats_;
  TempSpace temp_;
  std::optional<tbb::global_control> extra_threads_;
  tbb::task_arena arena_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point phase_started_;
  std::mutex progress_mutex_;
  Progress progress_;
  unsigned quiet_ = 0;
  std::uint64_t set_aside_ = 0;
};

}  // namespace vastsort

#include "plan/device_model.hpp"

#include <cmath>

namespace vastsort {
namespace {

// Fitted on an H100 beside 2 and 16 virtual CPUs.
constexpr double start_and_stop_seconds = 0.42;
constexpr double compiling_seconds = 1.8;
constexpr double saved_seconds_per_byte = 0.65e-9;
constexpr double saved_seconds_per_record = 7e-9;

/// The CPU also passes over memory more often, which takes no less time with more threads.
constexpr double saved_memory_seconds_per_byte = 0.025e-9;

/// What its transfers and kernels take. A slower card is taken to have a slower link too.
constexpr double busy_seconds_per_byte = 0.044e-9;

/// A pipe's records are stored on the host first, and mostly partitioned, before a GPU is known to pay. They
/// then go up while the pipe waits.
constexpr double share_saved_by_help = 0.48;
constexpr double helping_seconds_per_byte = 0.17e-9;

/// The fit says little about cards that are further from an H100 than this.
constexpr double slowest_card = 1.0 / 16;

/// Threads share memory and cores, so they count for less than their number.
double speed_of_threads(unsigned threads) {
  return 0.6 + 0.55 * threads;
}

double saved_seconds(const Workload& load, double bytes) {
  const double records = bytes / static_cast<double>(load.record_weight);
  return (records * saved_seconds_per_record + bytes * saved_seconds_per_byte) /
             speed_of_threads(load.threads) +
         bytes * saved_memory_seconds_per_byte;
}

double fixed_seconds(bool compiles) {
  return start_and_stop_seconds + (compiles ? compiling_seconds : 0);
}

/// `saved` is what an H100 would save.
double speed_to_draw_level(double bytes, double saved) {
  const double busy = bytes * busy_seconds_per_byte;
  return saved > 0 ? std::max(busy / (busy + saved), slowest_card) : HUGE_VAL;
}

}  // namespace

double least_gpu_speed(const Workload& load, bool compiles) {
  // Text is mostly framed, keyed and gathered, all on the host, so a GPU at best draws level; see "Text" in
  // docs/opencl.md.
  if (load.weight.value_or(0) == 0 || load.has_offsets) return HUGE_VAL;
  const auto bytes = static_cast<double>(load.weight.value_or(0));
  return speed_to_draw_level(bytes, saved_seconds(load, bytes) - fixed_seconds(compiles));
}

std::optional<HelpThreshold> help_threshold(const Workload& load, bool compiles) {
  const double saved_per_byte = share_saved_by_help * saved_seconds(load, 1) - helping_seconds_per_byte;
  if (saved_per_byte <= 0 || load.has_offsets) return std::nullopt;
  // A slower card must draw level once the input is twice that.
  return HelpThreshold{static_cast<std::uint64_t>(fixed_seconds(compiles) / saved_per_byte),
                       speed_to_draw_level(1, saved_per_byte / 2)};
}

}  // namespace vastsort

#include "plan/device_model.hpp"

#include <cmath>

namespace vastsort {
namespace {

// Fitted on an H100 beside 2 and 16 virtual CPUs.
constexpr double start_and_stop_seconds = 0.42;
constexpr double compiling_seconds = 1.8;
constexpr double saved_seconds_per_byte = 0.65e-9;
constexpr double saved_seconds_per_record = 7.2e-9;

/// What its transfers and kernels take. A slower card is taken to have a slower link too.
constexpr double busy_seconds_per_byte = 0.044e-9;

/// The fit says little about cards that are further from an H100 than this.
constexpr double slowest_card = 1.0 / 16;

/// Threads share memory and cores, so they count for less than their number.
double speed_of_threads(unsigned threads) {
  return 0.6 + 0.55 * threads;
}

}  // namespace

double least_gpu_speed(const Workload& load, bool compiles) {
  // The CPU keeps up with a pipe, and a pipe cannot be read again. Text is mostly framed, keyed and
  // gathered, all on the host, so a GPU at best draws level; see "Text" in docs/opencl.md.
  if (load.weight.value_or(0) == 0 || load.has_offsets) return HUGE_VAL;
  const auto bytes = static_cast<double>(load.weight.value_or(0));
  const double records = bytes / static_cast<double>(load.record_weight);
  const double saved =
      (records * saved_seconds_per_record + bytes * saved_seconds_per_byte) / speed_of_threads(load.threads) -
      start_and_stop_seconds - (compiles ? compiling_seconds : 0);
  const double busy = bytes * busy_seconds_per_byte;
  return saved > 0 ? std::max(busy / (busy + saved), slowest_card) : HUGE_VAL;
}

}  // namespace vastsort

// When a GPU is worth its start-up.
#pragma once

#include "plan/plan.hpp"

namespace vastsort {

/// The speed, as a share of an H100's, from which a GPU would finish sooner than the CPU alone. Infinite if
/// none would. `compiles` says that its kernels are not in the cache.
double least_gpu_speed(const Workload& workload, bool compiles = false);

/// Whether it is worth looking for such a GPU.
inline bool gpu_pays(const Workload& workload, bool compiles = false) {
  return least_gpu_speed(workload, compiles) <= 1;
}

/// When a GPU is worth opening for an input whose size is unknown.
struct HelpThreshold {
  std::uint64_t weight;  // Read so far. An H100 would repay its start even if the input ended there.
  double least_speed;
};

/// Nothing, if the CPU is quicker at any size.
std::optional<HelpThreshold> help_threshold(const Workload& workload, bool compiles = false);

}  // namespace vastsort

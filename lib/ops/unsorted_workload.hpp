// The plan for records that use a sort's stages or runs without being sorted.
#pragma once

#include "plan/job.hpp"
#include "plan/plan.hpp"
#include "plan/tuning.hpp"

namespace vastsort {

/// It has no chunk to speak of, so its slices are the smallest that a plan makes.
inline Workload unsorted_workload(Job& job, std::size_t stride, std::optional<std::uint64_t> weight,
                                  std::size_t line_size = 0) {
  return {.weight = weight,
          .record_weight = stride,
          .group_weight = stride,
          .input_size = stride,
          .line_size = line_size,
          .most_chunk_bytes = tuning::batch_bytes,
          .budget = job.budget().available(),
          .threads = job.threads()};
}

}  // namespace vastsort

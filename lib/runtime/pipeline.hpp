// The TBB pipeline that every pass over the records runs on.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace vastsort {

/// One step for a piece of work. Each piece in flight has a slot: a number that it keeps to itself from the
/// first step to the last, so callers index their buffers by it.
struct Step {
  enum class Timing { in_parallel, in_order };
  Timing timing;
  std::function<void(std::size_t slot)> work;
};

inline Step parallel_step(std::function<void(std::size_t slot)> work) {
  return {Step::Timing::in_parallel, std::move(work)};
}

/// Takes one piece at a time, in the order in which they started.
inline Step ordered_step(std::function<void(std::size_t slot)> work) {
  return {Step::Timing::in_order, std::move(work)};
}

/// Calls `start`, in order, until it returns false, and takes each piece through the steps.
void run_pipeline(std::size_t slots, const std::function<bool(std::size_t slot)>& start,
                  const std::vector<Step>& steps);

/// Calls `work` for each index below `count`, in parallel.
void for_each_index(std::size_t count, std::size_t slots,
                    const std::function<void(std::size_t slot, std::size_t index)>& work);

}  // namespace vastsort

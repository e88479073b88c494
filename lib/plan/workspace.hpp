// What the stages of one sort share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cpu/slice_sorter.hpp"
#include "merge/slice_cutter.hpp"
#include "plan/job.hpp"
#include "plan/plan.hpp"
#include "plan/shape.hpp"

namespace vastsort {

Demand demand_of(const Job& job, const Shape& shape, std::optional<std::uint64_t> records,
                 std::size_t line_size);

/// Makes one stretch of the sorted order, with the buffers of a lane. Empty at the end of the order.
using Slice = std::function<ConstBytes(std::size_t lane)>;

class Workspace {
 public:
  Workspace(Job& job, Shape shape, const Demand& demand);

  Job& job;
  const Shape shape;
  const Demand demand;
  const Plan plan;

  /// Made when first used.
  SliceSorter& lane(std::size_t lane);

  /// The slice that merges sorted pieces; empty if there are none.
  Slice merging(const KeyOrder& order, Pieces pieces);

 private:
  std::vector<std::optional<SliceSorter>> lanes_;
};

}  // namespace vastsort

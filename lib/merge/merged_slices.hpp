// Merges sorted pieces that are all in memory.
#pragma once

#include "plan/sort_context.hpp"

namespace vastsort {

/// The pieces' records as one order. They must last until its slices have passed the stages.
SliceStream merged_slices(SortContext& context, const RecordOrder& order, Pieces pieces);

}  // namespace vastsort

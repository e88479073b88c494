// A streaming selection for --limit: few records are kept, so that nothing is spilled.
#pragma once

#include "plan/workspace.hpp"

namespace vastsort {

/// The first `limit` groups of the sorted order.
struct Selection {
  std::unique_ptr<Source> groups;
  std::uint64_t records_read = 0;
};

/// Whether selecting beats sorting everything, and fits in memory.
bool selection_pays(const Shape& shape, const Demand& demand);

Selection select_top(Job& job, const Shape& shape, const Demand& demand, Source& chunk_records);

}  // namespace vastsort

// A streaming selection for --limit. Records that cannot be among the first are dropped as they are read.
#pragma once

#include "sort/external_sort.hpp"

namespace vastsort {

/// How heavy the pool of candidates should be, or zero if sorting everything is quicker.
std::uint64_t pool_weight_for(const RecordForms& forms, const Workload& workload);

/// In place of ExternalSort::read(). The workload's most_chunk_bytes must be the pool's weight.
/// Returns the number of records read.
std::uint64_t select_top(ExternalSort& sort, Source& records, ChunkSorter& sorter);

}  // namespace vastsort

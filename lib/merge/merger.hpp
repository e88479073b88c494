// One k-way merge of sorted sequences.
#pragma once

#include "merge/sorted_sequence.hpp"
#include "stages/stage_list.hpp"

namespace vastsort {

/// The memory that a merge would have if it started now.
std::uint64_t memory_for_merge(const MemoryBudget& budget);

/// Works in rounds: it tops up a few batches for each sequence, and then merges, slice by slice in parallel,
/// all that nothing unread can precede. Ties go in the order of the sequences. The stages, which take the
/// group order, are left open.
void merge(SortContext& context, std::span<SortedSequence* const> sequences, Reading reading,
           StageList& stages);

}  // namespace vastsort

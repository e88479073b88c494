// The stable sort of as many records as fit in one core's cache.
#pragma once

#include "record/scratch.hpp"

namespace vastsort {

// The pieces must fit the scratch, and not lie in it. The result lies in the scratch's first buffer or its
// words, or is a lone piece that needed no change.

Records sort_slice(const RecordOrder& order, std::span<const Records> pieces, Scratch& scratch);

/// For pieces that are each sorted.
Records merge_slice(const RecordOrder& order, std::span<const Records> pieces, Scratch& scratch);

/// For pieces that are each sorted, and in order.
Records join_slice(std::span<const Records> pieces, Scratch& scratch);

/// If the records have a stride and never rise, sorts them by reversal. Otherwise returns none.
Records reverse_slice(const RecordOrder& order, const Records& records, Scratch& scratch);

}  // namespace vastsort

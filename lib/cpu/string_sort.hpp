// Sorts a slice of records of varying size, a few bytes of their keys at a time.
#pragma once

#include "cpu/slice_pieces.hpp"
#include "record/scratch.hpp"
#include "record/string_order.hpp"

namespace vastsort {

Records sort_strings(const StringOrder& order, const SlicePieces& slice, Scratch& scratch);

/// For records that are in order but for their ties. The scratch's items must hold the number of each
/// record's tie, which never falls. The records may lie in its second buffer.
Records sort_tied_strings(const StringOrder& order, const Records& records, Scratch& scratch);

}  // namespace vastsort

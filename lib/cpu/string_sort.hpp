// Sorts a slice of records of varying size, a few bytes of their keys at a time.
#pragma once

#include "cpu/slice_pieces.hpp"
#include "record/scratch.hpp"
#include "record/string_order.hpp"

namespace vastsort {

Records sort_strings(const StringOrder& order, const SlicePieces& slice, Scratch& scratch);

}  // namespace vastsort

// Sorts a slice of records of one size, a word of their keys at a time.
#pragma once

#include "cpu/slice_pieces.hpp"
#include "record/key_order.hpp"
#include "record/scratch.hpp"

namespace vastsort {

Records sort_by_keys(const KeyOrder& order, const SlicePieces& slice, Scratch& scratch);

}  // namespace vastsort

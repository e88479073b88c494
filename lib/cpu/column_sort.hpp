// Sorts evenly spread unsigned integers that fit in a cache, on one core, with one scatter and vector code.
#pragma once

#include <cstdint>
#include <span>

#include "record/records.hpp"

namespace vastsort {

/// Deals the words of the pieces by their size into short columns, and sorts a vector of columns at a time
/// with a sorting network. `to` has room for just those words, and may be where they are. Returns false, with
/// `to` untouched, if they are too few or too uneven, or `room` is too small. It can use 13 bytes for each
/// word.
bool sort_in_columns(std::span<const Records> pieces, std::span<std::uint32_t> to, Bytes room);
bool sort_in_columns(std::span<const Records> pieces, std::span<std::uint64_t> to, Bytes room);

}  // namespace vastsort

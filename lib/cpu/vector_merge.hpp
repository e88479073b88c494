// Merges sorted runs of unsigned integers on one core, a few vectors at a time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace vastsort {

/// Each level of a merge tree costs about a seventh of sorting again, but short runs waste the vectors.
constexpr bool merging_beats_sorting(std::size_t runs, std::size_t words) {
  return runs <= 128 && words >= 128 * runs;
}

// The levels write to `first` and `second` in turn, so the runs may lie in `second`. Returns the one that
// holds the result.
std::uint32_t* merge_words(std::vector<std::span<const std::uint32_t>> runs, std::uint32_t* first,
                           std::uint32_t* second);
std::uint64_t* merge_words(std::vector<std::span<const std::uint64_t>> runs, std::uint64_t* first,
                           std::uint64_t* second);

}  // namespace vastsort

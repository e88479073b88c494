// Sorts unsigned integers that fit in a cache, on one core, by the digits that tell most of them apart.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/vector_sort.hpp"

namespace vastsort {

/// Two stable passes over the highest bits that differ leave few words out of place, and insertion moves
/// those. Words that are too few or too crowded for that go to the vectorised quicksort.
class DigitSort {
 public:
  // `spare` has room for as many words.
  void operator()(std::span<std::uint32_t> words, std::uint32_t* spare) const;
  void operator()(std::span<std::uint64_t> words, std::uint64_t* spare) const;

 private:
  template <class Unsigned>
  void sort(std::span<Unsigned> words, Unsigned* spare) const;

  VectorSort quicksort_;
};

}  // namespace vastsort

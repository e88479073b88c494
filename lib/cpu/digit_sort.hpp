// Sorts unsigned integers that fit in a cache, on one core, by the digits that tell most of them apart.
#pragma once

#include <cstdint>
#include <span>

#include "cpu/vector_sort.hpp"
#include "runtime/bytes.hpp"

namespace vastsort {

/// Evenly spread words are sorted in columns, and those of few possible values are counted. Of others, two
/// stable passes over the highest bits that differ leave few out of place, and insertion moves those. Words
/// that are too few or too crowded for that go to the vectorised quicksort.
class DigitSort {
 public:
  /// For words of 32 or 64 bits. `spare` has room for as many at least, and is aligned as they are.
  template <class Unsigned>
  void operator()(std::span<Unsigned> words, Bytes spare) const;

  /// For words that sort_in_columns() has refused, or would refuse.
  template <class Unsigned>
  void sort_uneven(std::span<Unsigned> words, Bytes spare) const;

 private:
  VectorSort quicksort_;
};

}  // namespace vastsort

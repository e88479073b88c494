// Batcher's odd-even merge sort, as a list of comparisons that is made while compiling.
#pragma once

#include <array>
#include <bit>

namespace vastsort {

/// Puts the lesser of two inputs at `low`, and the other at `high`.
struct Comparator {
  std::size_t low = 0;
  std::size_t high = 0;
};

/// Finishing each half before the next keeps its values in registers.
template <std::size_t inputs>
class SortingNetwork {
  static_assert(std::has_single_bit(inputs));
  static constexpr std::size_t levels = std::countr_zero(inputs);

 public:
  constexpr SortingNetwork() { sort(0, inputs); }

  std::array<Comparator, (levels * levels - levels + 4) * inputs / 4 - 1> comparators{};

 private:
  constexpr void add(std::size_t low, std::size_t high) { comparators[added_++] = {low, high}; }

  constexpr void sort(std::size_t first, std::size_t count) {
    if (count < 2) return;
    sort(first, count / 2);
    sort(first + count / 2, count / 2);
    merge(first, count, 1);
  }

  /// Of every `step`th input, whose two halves are sorted.
  constexpr void merge(std::size_t first, std::size_t count, std::size_t step) {
    if (2 * step >= count) return add(first, first + step);
    merge(first, count, 2 * step);
    merge(first + step, count, 2 * step);
    for (std::size_t i = first + step; i + step < first + count; i += 2 * step) add(i, i + step);
  }

  std::size_t added_ = 0;
};

}  // namespace vastsort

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

/// The network for a power of two, less the comparators that reach past the last input. Finishing each
/// half before the next keeps its values in registers.
class SortingNetwork {
 public:
  static constexpr std::size_t most_comparators = 191;  // Those of 32 inputs.

  constexpr explicit SortingNetwork(std::size_t inputs) : inputs_(inputs) { sort(0, std::bit_ceil(inputs)); }

  std::array<Comparator, most_comparators> comparators{};
  std::size_t size = 0;

 private:
  constexpr void add(std::size_t low, std::size_t high) {
    if (high < inputs_) comparators[size++] = {low, high};
  }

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

  std::size_t inputs_;
};

}  // namespace vastsort

// Orders the places of records of text on a device, a few bytes of their keys in each round.
#pragma once

#include "chunk/record_place.hpp"
#include "opencl/device_sorter.hpp"
#include "plan/sort_context.hpp"

namespace vastsort {

/// What the device sorts for a record of text.
struct KeyEntry {
  /// From the top: the number of the record's tie, the next bytes of its key, and how many of those it has.
  struct Words {
    std::uint64_t high = 0;
    std::uint64_t low = 0;
    bool operator==(const Words&) const = default;
  };

  Words words;
  RecordPlace place;

  static KeyOrder order();
};

/// How many entries a slot of the device's ring must hold.
std::size_t entries_per_transfer(const SortContext& context);

/// Sorts the places stably, as far as it takes for each tie that is left to fit in a slice. The device must
/// have the capacity for all of them. What it returns is checked in full before any place is followed.
void sort_in_rounds(SortContext& context, DeviceSorter& device, std::span<RecordPlace> places);

}  // namespace vastsort

// Copies the records that a filter keeps.
#pragma once

#include "record/record_buffer.hpp"

namespace vastsort {

/// As RecordBuffer::append_picked(), for rising numbers. It is quicker where few records are dropped.
inline void append_kept(const Records& records, std::span<const std::uint32_t> numbers, RecordBuffer& to) {
  if (records.stride() == 0) return to.append_picked(records, numbers);  // Their offsets are the work.
  constexpr std::size_t worth_a_call = 32;
  const auto are_neighbours = [&](std::size_t first, std::size_t end) {
    return end <= numbers.size() && numbers[end - 1] - numbers[first] == end - 1 - first;
  };
  for (std::size_t first = 0, end = 0; first < numbers.size(); first = end) {
    while (are_neighbours(first, end + worth_a_call)) end += worth_a_call;
    if (end > first) {
      to.append(records.between(numbers[first], numbers[end - 1] + 1));
      continue;
    }
    while (end < numbers.size() && !are_neighbours(end, end + worth_a_call)) end += worth_a_call;
    end = std::min(end, numbers.size());
    to.append_picked(records, numbers.subspan(first, end - first));
  }
}

}  // namespace vastsort

// The loop that puts a position or a count behind each record.
#pragma once

#include "record/record_copy.hpp"

namespace vastsort {

/// Writes `count` records of `size` bytes from `record_at(i)`, each followed by `number_of(i)` as a u64.
template <class RecordAt, class NumberOf>
void write_numbered_records(std::size_t count, std::size_t size, RecordAt record_at, NumberOf number_of,
                            std::byte* to) {
  with_record_copy(size, [=](auto copy) {
    const std::size_t stride = copy.size + sizeof(std::uint64_t);
    for (std::size_t i = 0; i < count; ++i) {
      copy(to + i * stride, record_at(i));
      store_u64(to + i * stride + copy.size, number_of(i));
    }
  });
}

}  // namespace vastsort

#include "record/scratch.hpp"

#include <utility>

#include "record/record_copy.hpp"

namespace vastsort {

Scratch::Scratch(std::size_t records, const RecordOrder& order) : records_(records) {
  const auto padded = [](std::size_t bytes) { return round_up(bytes + slack_bytes, cache_line); };
  const std::size_t record_bytes = padded((records + 1) * order.least_weight());
  const std::size_t offset_bytes = order.stride() != 0 ? 0 : padded((records + 2) * sizeof(std::uint32_t));
  const std::size_t word_bytes = padded(records * sizeof(std::uint64_t));
  memory_ = Buffer(2 * (record_bytes + offset_bytes + word_bytes));

  Bytes free = memory_.bytes();
  const auto take = [&](std::size_t bytes) { return std::exchange(free, free.subspan(bytes)).first(bytes); };
  const Bytes first_room = take(record_bytes);
  first_ = RecordBuffer(first_room, take(offset_bytes));
  reading_room_ = take(record_bytes);
  second_ = RecordBuffer(reading_room_, take(offset_bytes));
  items_ = reinterpret_cast<std::uint64_t*>(take(word_bytes).data());
  words_ = reinterpret_cast<std::uint64_t*>(take(word_bytes).data());
}

void Scratch::release() {
  first_.release();
  second_.release();
}

}  // namespace vastsort

// The working memory of one slice in flight.
#pragma once

#include "record/record_buffer.hpp"
#include "record/record_order.hpp"

namespace vastsort {

/// Two buffers, between which a slice moves each time that it is rewritten, and two words for each record.
class Scratch {
 public:
  static constexpr std::size_t bytes_per_record(std::size_t weight, bool has_offsets) {
    return 2 * (weight + (has_offsets ? sizeof(std::uint32_t) : 0)) + 2 * sizeof(std::uint64_t);
  }

  /// For slices of up to `records` times the order's least weight, and one record that joins them.
  Scratch(std::size_t records, const RecordOrder& order);

  // Each of these clears the buffer that it returns.
  RecordBuffer& first() { return cleared(first_); }
  RecordBuffer& second() { return cleared(second_); }
  RecordBuffer& other_than(const Records& records) { return second_.holds(records) ? first() : second(); }

  /// The memory of the second buffer, for a source to fill.
  Bytes reading_room() const { return reading_room_; }

  std::uint64_t* items() const { return items_; }
  std::uint64_t* words() const { return words_; }

  /// The memory of the items, or of the words, and of all that follows, for other uses.
  Bytes from_items_on() const { return from(items_); }
  Bytes from_words_on() const { return from(words_); }

  /// The memory of the items, as two lists of a number for each record.
  std::uint32_t* numbers() const { return reinterpret_cast<std::uint32_t*>(items_); }
  std::uint32_t* more_numbers() const { return numbers() + records_; }

  /// Gives back memory that a huge record has made it take.
  void release();

 private:
  static RecordBuffer& cleared(RecordBuffer& buffer) {
    buffer.clear();
    return buffer;
  }

  Bytes from(std::uint64_t* start) const {
    return {reinterpret_cast<std::byte*>(start), memory_.data() + memory_.size()};
  }

  std::size_t records_;
  Buffer memory_;  // One block for all, which gets more huge pages than several would.
  RecordBuffer first_;
  RecordBuffer second_;
  Bytes reading_room_;
  std::uint64_t* items_;
  std::uint64_t* words_;
};

}  // namespace vastsort

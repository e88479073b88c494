// The memory in which the CPU keeps a chunk's records.
#pragma once

#include <mutex>

#include "plan/sort_context.hpp"

namespace vastsort {

class ChunkMemory {
 public:
  /// It starts with the size of the plan's first chunk, or `most_bytes` if that is less.
  ChunkMemory(SortContext& context, std::uint64_t most_bytes);

  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t used() const { return used_; }
  std::uint64_t reserved_bytes() const { return reservation_.bytes(); }

  /// Takes the next bytes. Beyond the capacity they come from outside the budget, so callers stop in time.
  /// Thread-safe.
  Bytes take(std::size_t bytes);

  /// Takes room for records with offsets, as many and as large as these. Thread-safe.
  RecordBuffer take_room_for(const Records& records);

  /// Counts memory that the chunk takes elsewhere as used. Thread-safe.
  void charge(std::size_t bytes) { used_ += bytes; }

  /// The bytes that take() will give next, or fewer if the capacity ends first.
  Bytes unused(std::uint64_t skipped, std::size_t bytes) const;

  /// Gives the pages beyond `bytes`, which are not in use, back to the system.
  void discard_beyond(std::uint64_t bytes) const { memory_.discard(bytes, memory_.size()); }

  /// Where records lie in it. For those that lie outside, its size.
  std::uint64_t offset_of(const Records& records) const;

  /// The bytes before `offset` are no longer needed. It keeps of the budget what a later chunk will take.
  void give_back_until(std::uint64_t offset);

  /// Gives back the part of the budget that it has not used. Nothing may be taken afterwards.
  void shrink_to_fit();

  /// Starts a later chunk.
  void start_over();

 private:
  std::uint64_t with_tables(std::uint64_t bytes) const;

  SortContext& context_;
  std::uint64_t capacity_;
  Reservation reservation_;
  Buffer memory_;
  std::atomic<std::uint64_t> used_ = 0;
  std::mutex overflow_mutex_;
  std::vector<Buffer> overflow_;
};

/// A buffer that fills the place of these records, which take_room_for() or take() has given.
RecordBuffer buffer_in_place_of(const Records& records);

}  // namespace vastsort

// Records that can be read in any order, wherever they came from.
#pragma once

#include <memory>

#include "input/input.hpp"
#include "ops/permute/stored_records.hpp"
#include "runtime/buffer.hpp"

namespace vastsort {

/// Regular files are read in place. A pipe is kept in memory, or in temporary space if it is too long.
class RandomAccess {
 public:
  /// Uses up to `room` bytes of memory. With `load_files`, regular files that fit are brought there too.
  RandomAccess(Job& job, InputSet& inputs, std::uint64_t room, bool load_files);

  std::uint64_t records() const { return records_; }
  std::size_t record_size() const { return record_size_; }

  /// All the records, if they are in memory.
  std::optional<ConstBytes> in_memory() const;

  /// Fills `to` with the records from `first` on. Thread-safe.
  void read(std::uint64_t first, Bytes to);

 private:
  std::uint64_t fill_memory(Job& job, Source& source);

  InputSet& inputs_;
  std::size_t record_size_;
  std::uint64_t records_ = 0;
  std::optional<Buffer> memory_;
  Reservation reservation_;
  std::optional<StoredRecords> spooled_;
};

}  // namespace vastsort

// Memory in which records of either kind are put together.
#pragma once

#include "record/records.hpp"
#include "runtime/byte_builder.hpp"

namespace vastsort {

/// It holds one kind of record at a time, and less than 4 GiB of records with offsets. It works in its home
/// if it has one, and grows beyond that when it must. Growing makes earlier views of it invalid.
class RecordBuffer {
 public:
  RecordBuffer() = default;
  explicit RecordBuffer(Bytes home, Bytes home_of_offsets = {}) : bytes_(home), offsets_(home_of_offsets) {}

  /// The weight of records that it is meant to be filled with.
  std::size_t capacity() const { return bytes_.home_size(); }

  Records records() const;
  bool holds(const Records& records) const { return bytes_.holds(records.base()); }

  void clear();

  /// Clears it, and gives back memory that a huge record has made it take.
  void release();

  /// Clears it, and works in another home from now on.
  void move_to(Bytes home);

  void append(const Records& records);

  /// Appends the numbered records, which must be distinct, each with `extra` unset bytes at its end.
  void append_picked(const Records& from, std::span<const std::uint32_t> numbers, std::size_t extra = 0);

  /// Appends records of one size, for the caller to fill in.
  Bytes append_unset(std::size_t count, std::size_t stride);

  /// Bytes of a buffer's records, to be changed in place.
  static Bytes editable(ConstBytes bytes) { return {const_cast<std::byte*>(bytes.data()), bytes.size()}; }

  /// For writing records with offsets directly: the caller appends their bytes here, and their ends to the
  /// room that append_ends() gives. The first record starts at `start`, if there is none yet.
  ByteBuilder& bytes() { return bytes_; }
  std::span<std::uint32_t> append_ends(std::size_t count, std::uint32_t start = 0);

 private:
  ByteBuilder bytes_;
  ByteBuilder offsets_;
  std::size_t stride_ = 0;
  std::size_t count_ = 0;
};

/// Copies in whole vectors, so it reads and writes up to slack_bytes too many.
[[gnu::always_inline]] inline void copy_with_slack(void* to, const void* from, std::size_t size) {
  constexpr std::size_t step = 32;
  constexpr std::size_t worth_a_call = 256;
  std::memcpy(to, from, step);
  if (size <= step) return;
  if (size > worth_a_call) {
    std::memcpy(to, from, size);
    return;
  }
  for (std::size_t at = step; at < size; at += slack_bytes) {
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, slack_bytes);
  }
}

}  // namespace vastsort

// Reads a source on the caller's thread, for work that takes its records one by one.
#pragma once

#include "plan/tuning.hpp"
#include "record/source.hpp"

namespace vastsort {

class BatchReader {
 public:
  /// A source that makes batches of its own size, as a run does, needs no room.
  explicit BatchReader(std::unique_ptr<Source> source, std::size_t room_bytes = 0)
      : source_(std::move(source)), room_(room_bytes), buffer_(room_.bytes()) {}

  /// Unset at the end. The records last until the next call, and are none while a long one is being read.
  std::optional<Records> next() {
    claim_ = {};
    buffer_.bytes().release(kept_bytes);
    buffer_.clear();
    claim_ = source_->claim(buffer_);
    return claim_ ? std::optional(claim_.complete()) : std::nullopt;
  }

  /// The size of the last batch in the user's input.
  std::size_t input_bytes() const { return claim_.input_bytes; }

  std::size_t unfinished_weight() const { return source_->unfinished_weight(); }

 private:
  /// A buffer that has grown beyond any frame has held a long record, and is given back.
  static constexpr std::size_t kept_bytes = 2 * tuning::most_frame_bytes;

  std::unique_ptr<Source> source_;
  Buffer room_;
  RecordBuffer buffer_;
  Claim claim_;
};

}  // namespace vastsort

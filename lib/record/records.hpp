// Records that lie side by side in memory.
#pragma once

#include <cassert>
#include <vector>

#include "record/record_copy.hpp"
#include "runtime/bytes.hpp"

namespace vastsort {

/// A record of varying size weighs this much more than its bytes. See Records::weight().
inline constexpr std::size_t weight_of_offset = 16;

/// A view of records that either have one size, their stride, or are told apart by offsets. Loops that must
/// be fast ask which once, and all other code need not know. After records with offsets, slack_bytes are
/// readable.
class Records {
 public:
  Records() = default;

  Records(ConstBytes bytes, std::size_t stride)
      : base_(bytes.data()), count_(bytes.size() / stride), stride_(stride) {
    assert(bytes.size() % stride == 0);
  }

  /// Record i is from base + offsets[i] up to base + offsets[i + 1].
  Records(const std::byte* base, const std::uint32_t* offsets, std::size_t count)
      : base_(base), offsets_(offsets), count_(count) {}

  std::size_t count() const { return count_; }
  bool empty() const { return count_ == 0; }

  /// Zero if the records have offsets.
  std::size_t stride() const { return stride_; }
  const std::byte* base() const { return base_; }
  const std::uint32_t* offsets() const { return offsets_; }

  const std::byte* data() const { return start_of(0); }
  ConstBytes bytes() const { return {data(), start_of(count_)}; }

  /// The measure in which slices, frames and buffers are sized. It is the number of bytes, and more for each
  /// offset, so that a bound on weight also bounds how many records there are.
  std::size_t weight() const { return bytes().size() + (offsets_ ? count_ * weight_of_offset : 0); }

  ConstBytes operator[](std::size_t i) const {
    assert(i < count_);
    return {start_of(i), start_of(i + 1)};
  }
  ConstBytes front() const { return (*this)[0]; }
  ConstBytes back() const { return (*this)[count_ - 1]; }

  /// Records [first, end).
  Records between(std::size_t first, std::size_t end) const {
    assert(first <= end && end <= count_);
    Records part = *this;
    part.base_ += first * stride_;
    if (offsets_) part.offsets_ += first;
    part.count_ = end - first;
    return part;
  }
  Records first(std::size_t count) const { return between(0, count); }
  Records after(std::size_t count) const { return between(count, count_); }

  /// As many of the first records as `weight` allows, but one at least if there are any.
  Records first_by_weight(std::size_t weight) const;

 private:
  const std::byte* start_of(std::size_t i) const { return base_ + (offsets_ ? offsets_[i] : i * stride_); }

  const std::byte* base_ = nullptr;
  const std::uint32_t* offsets_ = nullptr;
  std::size_t count_ = 0;
  std::size_t stride_ = 0;
};

/// Records that belong together but lie in several places. Among equal keys, earlier pieces come first.
using Pieces = std::vector<Records>;

std::size_t count_of(std::span<const Records> pieces);
std::size_t weight_of(std::span<const Records> pieces);

/// The sum of a hash of each record: the same for any order of the same records.
std::uint64_t hash_of(const Records& records);

/// Pieces are often too short for the hardware to see the next one coming, so this fetches them early.
template <class Use>
void for_each_piece(std::span<const Records> pieces, Use use) {
  constexpr std::size_t pieces_ahead = 2;
  constexpr std::size_t bytes_ahead = 2048;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    // A piece's offsets must have arrived before they can tell where its bytes are.
    if (i + 2 * pieces_ahead < pieces.size() && pieces[i].offsets() != nullptr) {
      const Records& later = pieces[i + 2 * pieces_ahead];
      __builtin_prefetch(later.offsets());
      __builtin_prefetch(later.offsets() + later.count());
    }
    if (i + pieces_ahead < pieces.size()) {
      const ConstBytes coming = pieces[i + pieces_ahead].bytes();
      const std::size_t length = std::min(coming.size(), bytes_ahead);
      for (std::size_t at = 0; at < length; at += cache_line) __builtin_prefetch(coming.data() + at);
    }
    use(pieces[i]);
  }
}

}  // namespace vastsort

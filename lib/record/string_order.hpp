// The order of records of varying size, whose keys compare as bytes.
#pragma once

#include <array>
#include <bit>

#include "record/record_order.hpp"

namespace vastsort {

/// A record is its key, its payload, the key's size as a u32, and then a group's totals, if any.
/// A record whose payload is all that is compared has neither the key nor its size.
struct StringLayout {
  bool has_key = false;
  bool compares_payload = true;  // After the key, and less its last byte, which ends a line.
  bool descending = false;
  std::size_t totals_size = 0;

  std::size_t trailer_size() const { return (has_key ? sizeof(std::uint32_t) : 0) + totals_size; }

  /// How many bytes at the start of a record decide its place.
  std::size_t compared_size(ConstBytes record) const {
    return compares_payload ? record.size() - trailer_size() - 1 : key_size(record);
  }

  std::size_t key_size(ConstBytes record) const {
    std::uint32_t size = 0;
    if (has_key) std::memcpy(&size, record.data() + record.size() - trailer_size(), sizeof size);
    return size;
  }

  ConstBytes payload(ConstBytes record) const {
    return record.first(record.size() - trailer_size()).subspan(key_size(record));
  }
};

/// Eight bytes as a number of the same order.
[[gnu::always_inline]] inline std::uint64_t load_ordered(const std::byte* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return __builtin_bswap64(word);
}

/// The same, with zeros in place of all but the first `size` bytes.
[[gnu::always_inline]] inline std::uint64_t load_ordered(const std::byte* bytes, std::size_t size) {
  // Eight bytes of this, from the right place, are the mask. That is quicker than shifts by a variable.
  static constexpr std::array<std::uint64_t, 2> ones_then_zeros{~std::uint64_t{0}, 0};
  std::uint64_t word = 0;
  std::uint64_t mask = 0;
  std::memcpy(&word, bytes, sizeof word);
  std::memcpy(&mask, std::as_bytes(std::span(ones_then_zeros)).data() + left_after(sizeof mask, size),
              sizeof mask);
  return __builtin_bswap64(word & mask);
}

/// How many of their first `most` bytes two strings share. It reads into the slack after them.
[[gnu::always_inline]] inline std::size_t shared_prefix(const std::byte* left, const std::byte* right,
                                                        std::size_t most) {
  for (std::size_t at = 0; at < most; at += sizeof(std::uint64_t)) {
    std::uint64_t left_word = 0;
    std::uint64_t right_word = 0;
    std::memcpy(&left_word, left + at, sizeof left_word);
    std::memcpy(&right_word, right + at, sizeof right_word);
    if (left_word != right_word) return std::min(most, at + std::countr_zero(left_word ^ right_word) / 8);
  }
  return most;
}

/// As memcmp, with a string before any that it is the start of. It reads into the slack after them.
[[gnu::always_inline]] inline int compare_strings(ConstBytes left, ConstBytes right) {
  const std::size_t shorter = std::min(left.size(), right.size());
  const std::size_t shared = shared_prefix(left.data(), right.data(), shorter);
  if (shared < shorter) return std::to_integer<int>(left[shared]) - std::to_integer<int>(right[shared]);
  return static_cast<int>(left.size() > right.size()) - static_cast<int>(left.size() < right.size());
}

class StringOrder final : public RecordOrder {
 public:
  explicit StringOrder(const StringLayout& layout) : layout_(layout) {}

  const StringLayout& layout() const { return layout_; }

  std::size_t stride() const override { return 0; }
  std::size_t least_weight() const override { return weight_of_offset + layout_.totals_size; }
  int compare(ConstBytes left, ConstBytes right) const override;
  std::size_t first_disorder(const Records& records, bool strict = false) const override;
  std::size_t find_group_starts(const Records& sorted, std::uint32_t* starts) const override;
  std::size_t find_below(const Records& records, ConstBytes bound, bool ties,
                         std::uint32_t* numbers) const override;

 private:
  StringLayout layout_;
};

}  // namespace vastsort

// Reads text eight bytes at a time. slack_bytes after any text that is passed here must be readable.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace vastsort {

static_assert(std::endian::native == std::endian::little);

/// A word's lowest byte is the first of the text.
inline std::uint64_t load_text_word(const char* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

inline void store_text_word(std::uint64_t word, char* to) {
  std::memcpy(to, &word, sizeof word);
}

inline void store_big_endian(std::uint64_t value, char* to) {
  store_text_word(__builtin_bswap64(value), to);
}

constexpr std::uint64_t in_each_byte(unsigned char byte) {
  return std::uint64_t{0x0101010101010101} * byte;
}

/// Sets the top bit of each byte that is less than `limit`, which is at most 128, and no other bit.
constexpr std::uint64_t mark_bytes_below(std::uint64_t word, unsigned char limit) {
  return ~(((word & in_each_byte(0x7F)) + in_each_byte(0x80 - limit)) | word) & in_each_byte(0x80);
}

constexpr std::uint64_t mark_bytes_equal(std::uint64_t word, unsigned char byte) {
  return mark_bytes_below(word ^ in_each_byte(byte), 1);
}

/// Eight if no byte is marked.
constexpr unsigned first_marked_byte(std::uint64_t marks) {
  return std::countr_zero(marks) / 8;
}

constexpr bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

/// How many digits the word starts with.
constexpr unsigned count_leading_digits(std::uint64_t word) {
  return first_marked_byte(mark_bytes_below(word ^ in_each_byte('0'), 10) ^ in_each_byte(0x80));
}

/// Each byte holds a digit's value.
constexpr std::uint64_t value_of_eight_digits(std::uint64_t word) {
  word = (word * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
  word = (word * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;
  return (word * (std::uint64_t{10000} << 32 | 1)) >> 32;
}

/// The value of the word's first `count` digits, which are at most eight.
constexpr std::uint64_t value_of_leading_digits(std::uint64_t word, unsigned count) {
  const unsigned half_shift = 32 - 4 * count;  // One shift by 64 would be undefined.
  return value_of_eight_digits((word & in_each_byte(0x0F)) << half_shift << half_shift);
}

inline constexpr std::array<std::uint32_t, 9> small_powers_of_ten{1,      10,      100,      1000,     10000,
                                                                  100000, 1000000, 10000000, 100000000};

/// Any number of this many digits fits 64 bits.
inline constexpr std::size_t max_word_digits = 19;

/// `value` is that of any digits before these. Together they are at most max_word_digits.
inline std::uint64_t value_of_digits(std::string_view digits, std::uint64_t value = 0) {
  for (std::size_t at = 0; at < digits.size(); at += 8) {
    const unsigned count = std::min<std::size_t>(digits.size() - at, 8);
    value = value * small_powers_of_ten[count] + value_of_leading_digits(load_text_word(&digits[at]), count);
  }
  return value;
}

/// Nothing, unless the text is from one to 16 digits. It takes no branch that depends on how many.
[[gnu::always_inline]] inline std::optional<std::uint64_t> value_if_short_digits(std::string_view text) {
  if (text.size() - 1 >= 16) return std::nullopt;
  // A head of one to eight digits, and eight more or none.
  const std::size_t head_size = (text.size() - 1) % 8 + 1;
  const std::uint64_t has_tail = -((text.size() - 1) / 8);
  const std::uint64_t head = (load_text_word(text.data()) ^ in_each_byte('0')) << (64 - 8 * head_size);
  const std::uint64_t tail = (load_text_word(text.data() + head_size) ^ in_each_byte('0')) & has_tail;
  constexpr std::uint64_t to_top_bit = in_each_byte(0x80 - 10);
  if (((head | tail | (head + to_top_bit) | (tail + to_top_bit)) & in_each_byte(0x80)) != 0)
    return std::nullopt;
  return value_of_eight_digits(head) * (1 + (has_tail & (small_powers_of_ten[8] - 1))) +
         value_of_eight_digits(tail);
}

/// Where the digits that start at `at` end, at the latest at `end`.
inline const char* skip_digits(const char* at, const char* end) {
  unsigned count = 0;
  do {
    count = count_leading_digits(load_text_word(at));
    at += count;
  } while (count == 8 && at < end);
  return at < end ? at : end;
}

inline std::string_view without_leading_zeros(std::string_view digits) {
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

inline std::string_view without_trailing_zeros(std::string_view digits) {
  while (digits.ends_with('0')) digits.remove_suffix(1);
  return digits;
}

}  // namespace vastsort

// Codes that sort as bytes, from which text formats build their keys. No code is the start of another of its
// kind, so codes can be joined, and inverting one reverses its order. slack_bytes after any text that is
// passed here must be readable.
#pragma once

#include <cstdint>
#include <string_view>

#include "format/text_words.hpp"
#include "runtime/byte_builder.hpp"

namespace vastsort {

/// A text's code ends with a zero byte, so the bytes below this take two.
inline constexpr unsigned char lowest_unescaped_byte = 2;

/// What append_text_code() does for a text that has such bytes.
void append_escaped_text_code(std::string_view text, ByteBuilder& to);

/// By unsigned bytes.
inline void append_text_code(std::string_view text, ByteBuilder& to) {
  char* const code = to.room(text.size() + 1);
  for (std::size_t at = 0; at < text.size(); at += 8) {
    const std::uint64_t word = load_text_word(&text[at]);
    store_text_word(word, code + at);
    const std::uint64_t low = mark_bytes_below(word, lowest_unescaped_byte);
    if (low != 0 && at + first_marked_byte(low) < text.size()) [[unlikely]]
      return append_escaped_text_code(text, to);
  }
  code[text.size()] = 0;
  to.keep_until(code + text.size() + 1);
}

/// As sort -f.
void append_folded_code(std::string_view text, ByteBuilder& to);

/// As sort -V.
void append_version_code(std::string_view text, ByteBuilder& to);

/// WHOLE.FRACTION times ten to the exponent. Both are digits only, and may be empty or padded with zeros.
struct Decimal {
  bool negative = false;
  std::string_view whole{};
  std::string_view fraction{};
  std::int64_t exponent = 0;
};

/// By exact value, at any length. The first byte is at least lowest_decimal_lead and at most
/// highest_decimal_lead, even when inverted, which leaves the others to tell other kinds of value.
void append_decimal_code(const Decimal& number, ByteBuilder& to);
inline constexpr unsigned char lowest_decimal_lead = 0x10;
inline constexpr unsigned char highest_decimal_lead = 0xEF;

inline constexpr unsigned char zero_decimal_lead = 0x80;
inline constexpr unsigned char unit_decimal_lead = 0x92;  // That of 1. Each further bit adds one.

/// Writes the start of the decimal code of a number from 1 up, and returns its end. It is the whole code
/// unless `has_fraction`. The lead tells the top bit's place, and the other bits follow at once.
inline char* write_whole_part(std::uint64_t whole, bool has_fraction, bool negative, char* code) {
  const unsigned top_bit = 63 - std::countl_zero(whole);
  const std::uint64_t flip = -std::uint64_t{negative};
  code[0] = static_cast<char>((unit_decimal_lead + top_bit) ^ flip);
  store_big_endian((whole << 1 | std::uint64_t{has_fraction}) << (63 - top_bit) ^ flip, code + 1);
  return code + 2 + top_bit / 8;
}

/// The same code as append_decimal_code() gives.
inline void append_integer_code(std::uint64_t magnitude, bool negative, ByteBuilder& to) {
  if (magnitude == 0) return to.push_back(static_cast<char>(zero_decimal_lead));
  to.keep_until(write_whole_part(magnitude, false, negative, to.room(1 + sizeof magnitude)));
}

/// Reverses the order of the codes from byte `start` on.
inline void invert_codes(std::size_t start, ByteBuilder& to) {
  char* const codes = to.data();
  const std::size_t size = to.size();
  for (std::size_t at = start; at < size; at += 8) store_text_word(~load_text_word(codes + at), codes + at);
}

}  // namespace vastsort

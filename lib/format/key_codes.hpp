// Codes that sort as bytes, from which text formats build their keys. No code is the start of another of its
// kind, so codes can be joined, and inverting one reverses its order. slack_bytes after any text that is
// passed here must be readable.
#pragma once

#include <cstdint>
#include <string_view>

#include "record/byte_builder.hpp"

namespace vastsort {

/// By unsigned bytes.
void append_text_code(std::string_view text, ByteBuilder& to);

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

/// Reverses the order of the codes from byte `start` on.
void invert_codes(std::size_t start, ByteBuilder& to);

}  // namespace vastsort

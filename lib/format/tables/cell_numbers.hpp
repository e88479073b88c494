// Numbers in cells, read exactly. A cell has no outer blanks, and slack_bytes after it are readable.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/key_codes.hpp"

namespace vastsort {

/// "EUR", "km/h" and a euro sign fit, while most words do not.
inline constexpr std::size_t longest_likely_unit = 4;

/// A sign, digits with at most one point, and an exponent, with nothing around them.
std::optional<Decimal> read_plain_number(std::string_view cell);

/// A number as people write it: "-$1,234.50", "(12)", "12,5 %".
struct WrittenNumber {
  Decimal value;
  std::string_view before;  // A currency sign, say, without the number's sign and blanks.
  std::string_view after;
  bool touches_letter = false;  // As in "12A" and "B7", which are more often names than numbers.

  std::string unit() const { return std::string(before).append(after); }
};

/// `point` is '.' or ','. Thousands separators must stand where they belong, so that a number in the other
/// spelling is not misread. The result may point into `scratch`.
std::optional<WrittenNumber> read_written_number(std::string_view cell, char point, ByteBuilder& scratch);

/// Whether a cell that is no plain number is clearly meant as a number, with either point.
bool looks_like_number(std::string_view cell, ByteBuilder& scratch);

}  // namespace vastsort

// The codes of the number that a key starts with, for -n, -h and -g. slack_bytes after a key must be
// readable.
#pragma once

#include <string>

#include "format/key_codes.hpp"
#include "format/lines/line_locale.hpp"

namespace vastsort {

class LineNumbers {
 public:
  explicit LineNumbers(const LineLocale& locale);

  /// As -n. Integers of up to 15 digits take no branch that depends on their length or sign.
  [[gnu::always_inline]] void append_plain(std::string_view key, ByteBuilder& to) {
    const char* const end = key.data() + key.size();
    const char* at = skip_line_blanks(key.data(), end);
    const bool negative = *at == '-' && at < end;
    at += static_cast<int>(negative);
    const std::uint64_t first = load_text_word(at);
    const std::uint64_t second = load_text_word(at + 8);
    const unsigned in_first = count_leading_digits(first);
    const unsigned in_second = count_leading_digits(second) & -(in_first / 8);
    const unsigned digits = std::min<std::size_t>(in_first + in_second, end - at);
    if (digits == 16 || at[digits] == point_ || at[digits] == separator_or_point_) [[unlikely]]
      return append_decimal_code(read_decimal(key), to);
    const unsigned head = std::min(digits, 8U);
    const std::uint64_t value = value_of_leading_digits(first, head) * small_powers_of_ten[digits - head] +
                                value_of_leading_digits(second, digits - head);
    append_integer_code(value, negative, to);
  }

  /// As -h.
  void append_human(std::string_view key, ByteBuilder& to);

  /// As -g.
  void append_general(std::string_view key, ByteBuilder& to);

 private:
  /// The result may point into digits_.
  Decimal read_decimal(std::string_view key);
  const char* take_fraction(const char* at, const char* end, Decimal& number) const;
  unsigned unit_rank(std::string_view key) const;
  std::optional<long double> read_short_real(std::string_view key) const;

  const LineLocale& locale_;
  char point_;
  char separator_or_point_;
  ByteBuilder digits_;
  std::string terminated_;
};

}  // namespace vastsort

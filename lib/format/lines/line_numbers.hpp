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

  /// As -n. Most keys are an integer and nothing else.
  [[gnu::always_inline]] void append_plain(std::string_view key, ByteBuilder& to) {
    const char* const end = key.data() + key.size();
    const char* at = skip_line_blanks(key.data(), end);
    const bool negative = *at == '-' && at < end;
    at += static_cast<int>(negative);
    const std::optional<std::uint64_t> value = value_if_short_digits({at, end});
    value ? append_integer_code(*value, negative, to) : append_leading_number(key, to);
  }

  /// As -h.
  void append_human(std::string_view key, ByteBuilder& to);

  /// As -g.
  void append_general(std::string_view key, ByteBuilder& to);

 private:
  void append_leading_number(std::string_view key, ByteBuilder& to);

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

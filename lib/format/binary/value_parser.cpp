#include "format/binary/value_parser.hpp"

#include <charconv>
#include <cmath>

#include "format/binary/python_literal.hpp"
#include "record/value.hpp"
#include "runtime/bytes.hpp"

namespace vastsort {
namespace {

template <class Number, class... Base>
std::errc read_whole(std::string_view text, Number& number, Base... base) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number, base...);
  return stop == end ? error : std::errc::invalid_argument;
}

bool parse_integer(std::string_view digits, bool is_negative, Type type, std::byte* to) {
  constexpr std::size_t digits_of_a_word = 19;
  std::uint64_t first = 0;
  if (read_whole(digits.substr(0, digits_of_a_word), first) != std::errc()) return false;
  Uint128 size = first;
  for (const char digit : digits.substr(std::min(digits.size(), digits_of_a_word))) {
    if (digit < '0' || digit > '9' || __builtin_mul_overflow(size, 10, &size) ||
        __builtin_add_overflow(size, digit - '0', &size)) {
      return false;
    }
  }
  const Uint128 most = !is_negative ? largest_integer(type) : is_signed(type) ? largest_integer(type) + 1 : 0;
  store_bits(type, is_negative ? -size : size, to);
  return size <= most;
}

/// The nearest 16-bit float to a value that is not negative, and the even one of two. Empty if it overflows.
std::optional<std::uint64_t> nearest_short_real(Type type, double value) {
  const std::uint64_t infinity = type.kind == Kind::bfloat ? 0x7F80 : 0x7C00;
  const std::uint64_t quiet_nan = infinity | infinity >> 1;
  if (!std::isfinite(value)) return std::isnan(value) ? quiet_nan : infinity;
  std::uint64_t bits = real_bits(type, std::min(value, real_value(type, infinity - 1)));
  const double below = real_value(type, bits);
  const double gap =
      bits + 1 < infinity ? real_value(type, bits + 1) - below : below - real_value(type, bits - 1);
  if (value - below > gap / 2 || (value - below == gap / 2 && bits % 2 == 1)) ++bits;
  return bits < infinity ? std::optional(bits) : std::nullopt;
}

/// A number too small for the type becomes zero, as in rounding.
template <class Real>
bool read_real(std::string_view text, Real& value) {
  const std::errc error = read_whole(text, value);
  if (error != std::errc::result_out_of_range) return error == std::errc();
  long double wide = 0;
  value = 0;
  return read_whole(text, wide) == std::errc() && wide < 1;
}

bool parse_real(std::string_view text, bool is_negative, Type type, std::byte* to) {
  std::optional<std::uint64_t> bits;
  if (float single = 0; type.size == sizeof single) {
    if (read_real(text, single)) bits = real_bits(type, single);
  } else if (double value = 0; read_real(text, value)) {
    bits = type.size == sizeof value ? real_bits(type, value) : nearest_short_real(type, value);
  }
  if (bits) store_bits(type, *bits | std::uint64_t{is_negative} << (8 * type.size - 1), to);
  return bits.has_value();
}

bool parse_hex(std::string_view text, Type type, std::byte* to) {
  if (text.size() != std::size_t{2} * type.size) return false;
  for (std::size_t i = 0; i < type.size; ++i) {
    std::uint8_t byte = 0;
    if (read_whole(text.substr(2 * i, 2), byte, 16) != std::errc()) return false;
    to[i] = std::byte{byte};
  }
  return true;
}

/// Takes the escape at the start of `text`, which is what follows a backslash. False if there is none.
bool take_escape(std::string_view& text, std::string& to) {
  constexpr std::string_view letters = "\\nrt";
  constexpr std::string_view meanings = "\\\n\r\t";
  if (text.empty()) return false;
  const std::size_t digits = text[0] == 'x' ? 2 : text[0] == 'u' ? 4 : text[0] == 'U' ? 8 : 0;
  std::uint32_t code = 0;
  if (digits == 0) {
    const std::size_t which = letters.find(text[0]);
    if (which == std::string_view::npos) return false;
    to += meanings[which];
  } else {
    if (text.size() <= digits || read_whole(text.substr(1, digits), code, 16) != std::errc()) return false;
    if (text[0] == 'x') {
      to += static_cast<char>(code);
    } else if (!append_utf8(code, to)) {
      return false;
    }
  }
  text.remove_prefix(1 + digits);
  return true;
}

}  // namespace

bool parse_value(std::string_view text, Type type, std::byte* to) {
  if (type.kind == Kind::bytes) return parse_hex(text, type, to);
  if (type.kind == Kind::characters) {
    if (text.size() <= type.size) copy_bytes(bytes_of(text), to);
    return text.size() <= type.size;
  }
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('-')) return false;
  return is_real(type) ? parse_real(text, is_negative, type, to) : parse_integer(text, is_negative, type, to);
}

std::string without_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t slash = 0; (slash = text.find('\\')) != std::string_view::npos;) {
    plain += text.substr(0, slash);
    text.remove_prefix(slash + 1);
    if (!take_escape(text, plain)) plain += '\\';
  }
  return plain.append(text);
}

}  // namespace vastsort

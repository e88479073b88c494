#include "format/lines/line_numbers.hpp"

#include <cmath>
#include <cstdlib>
#include <limits>

namespace vastsort {
namespace {

using RealLimits = std::numeric_limits<long double>;
static_assert(RealLimits::is_iec559 && RealLimits::digits >= 64);

// The x87 format is padded in memory.
constexpr std::size_t real_bytes = RealLimits::digits == 64 ? 10 : sizeof(long double);

// Five to the 27th is the last such power below two to the 64th, so all of these are exact.
constexpr auto exact_powers_of_ten = [] {
  std::array<long double, 28> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// These sort before minus infinity, whose code is two zeros and a larger byte.
enum class Unordered : char { no_number, negative_nan, nan };

void append_unordered_code(Unordered kind, ByteBuilder& to) {
  const std::array<char, 3> code{0, 0, static_cast<char>(kind)};
  to.append({code.data(), code.size()});
}

void append_real_code(long double value, ByteBuilder& to) {
  if (value == 0) value = 0;  // Minus zero is no less.
  std::array<char, sizeof(long double)> bytes{};
  std::memcpy(bytes.data(), &value, real_bytes);
  const std::uint64_t flip = -std::uint64_t{value < 0};
  char* const code = to.room(real_bytes);
  store_big_endian(load_text_word(bytes.data()) ^ flip, code + real_bytes - 8);
  store_big_endian(load_text_word(&bytes[real_bytes - 8]) ^ (flip | std::uint64_t{1} << 63), code);
  to.keep_until(code + real_bytes);
}

// Passes a sign, if there is one, and tells whether it was a minus.
bool take_sign(const char*& at, const char* end, bool allows_plus) {
  const bool negative = at < end && *at == '-';
  at += static_cast<int>(negative || (allows_plus && at < end && *at == '+'));
  return negative;
}

constexpr auto unit_ranks = [] {
  constexpr std::string_view units = "KMGTPEZYRQ";
  std::array<unsigned char, 256> ranks{};
  for (std::size_t i = 0; i < units.size(); ++i) ranks[units[i]] = i + 1;
  ranks['k'] = ranks['K'];
  return ranks;
}();

}  // namespace

LineNumbers::LineNumbers(const LineLocale& locale)
    : locale_(locale),
      point_(locale.decimal_point()),
      separator_or_point_(locale.thousands_separator().value_or(point_)) {}

const char* LineNumbers::take_fraction(const char* at, const char* end, Decimal& number) const {
  if (at == end || *at != point_) return at;
  number.fraction = {at + 1, skip_digits(at + 1, end)};
  return at + 1 + number.fraction.size();
}

Decimal LineNumbers::read_decimal(std::string_view key) {
  const char* const end = key.data() + key.size();
  const char* at = skip_line_blanks(key.data(), end);
  Decimal number{.negative = take_sign(at, end, false)};
  number.whole = {at, skip_digits(at, end)};
  at += number.whole.size();
  const std::optional<char> separator = locale_.thousands_separator();
  if (at < end && *at == separator) {
    // Separators may stand anywhere before the point.
    digits_.clear();
    digits_.append(number.whole);
    for (; at < end && (is_digit(*at) || *at == separator); ++at) {
      if (*at != separator) digits_.push_back(*at);
    }
    number.whole = digits_.text();
  }
  take_fraction(at, end, number);
  return number;
}

void LineNumbers::append_leading_number(std::string_view key, ByteBuilder& to) {
  const char* const end = key.data() + key.size();
  const char* at = skip_line_blanks(key.data(), end);
  const bool negative = take_sign(at, end, false);
  const std::string_view digits(at, skip_digits(at, end));
  const char next = at[digits.size()];
  if (digits.size() > max_word_digits || next == point_ || next == separator_or_point_)
    return append_decimal_code(read_decimal(key), to);
  append_integer_code(value_of_digits(digits), negative, to);
}

// A unit counts only if each separator before it stands between two digits.
unsigned LineNumbers::unit_rank(std::string_view key) const {
  const char* const end = key.data() + key.size();
  const char* start = skip_line_blanks(key.data(), end);
  take_sign(start, end, false);
  const char* at = skip_digits(start, end);
  while (at > start && at + 1 < end && *at == locale_.thousands_separator() && is_digit(at[1]))
    at = skip_digits(at + 1, end);
  Decimal unused;
  at = take_fraction(at, end, unused);
  const bool is_zero = std::none_of(start, at, [](char byte) { return byte >= '1' && byte <= '9'; });
  return at == end || is_zero ? 0 : unit_ranks[static_cast<unsigned char>(*at)];
}

void LineNumbers::append_human(std::string_view key, ByteBuilder& to) {
  constexpr unsigned no_unit = 0x80;
  const Decimal number = read_decimal(key);
  const unsigned rank = unit_rank(key);
  to.push_back(static_cast<char>(number.negative ? no_unit - rank : no_unit + rank));
  append_decimal_code(number, to);
}

// If the digits and the power of ten are both exact, one multiplication or division rounds as strtold() does.
std::optional<long double> LineNumbers::read_short_real(std::string_view key) const {
  constexpr std::size_t max_exponent_digits = 4;
  if (locale_.has_long_decimal_point()) return std::nullopt;
  const char* const end = key.data() + key.size();
  const char* at = skip_line_blanks(key.data(), end);
  Decimal number{.negative = take_sign(at, end, true)};
  number.whole = {at, skip_digits(at, end)};
  at = take_fraction(at + number.whole.size(), end, number);
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  if (at < end && (*at == 'x' || *at == 'X')) return std::nullopt;
  if (at < end && (*at == 'e' || *at == 'E')) {
    const bool shrinks = take_sign(++at, end, true);
    const std::string_view digits(at, skip_digits(at, end));
    if (digits.size() > max_exponent_digits) return std::nullopt;
    number.exponent = static_cast<std::int64_t>(value_of_digits(digits)) * (shrinks ? -1 : 1);
  }

  const std::int64_t power = number.exponent - std::ssize(number.fraction);
  const std::string_view whole = without_leading_zeros(number.whole);
  const std::string_view fraction = whole.empty() ? without_leading_zeros(number.fraction) : number.fraction;
  if (whole.size() + fraction.size() > max_word_digits || std::abs(power) >= std::ssize(exact_powers_of_ten))
    return std::nullopt;
  const long double digits = value_of_digits(fraction, value_of_digits(whole));
  const long double scale = exact_powers_of_ten[std::abs(power)];
  const long double magnitude = power < 0 ? digits / scale : digits * scale;
  return number.negative ? -magnitude : magnitude;
}

void LineNumbers::append_general(std::string_view key, ByteBuilder& to) {
  if (const std::optional<long double> value = read_short_real(key)) return append_real_code(*value, to);
  terminated_ = key;
  char* end = nullptr;
  const long double value = ::strtold_l(terminated_.c_str(), &end, locale_.handle());
  if (end == terminated_.c_str()) return append_unordered_code(Unordered::no_number, to);
  if (!std::isnan(value)) return append_real_code(value, to);
  append_unordered_code(std::signbit(value) ? Unordered::negative_nan : Unordered::nan, to);
}

}  // namespace vastsort

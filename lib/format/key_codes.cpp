#include "format/key_codes.hpp"

#include <algorithm>

namespace vastsort {
namespace {

// The leads of positive numbers. Those below 1 and those too long for a word tell the place of their first
// digit, in the lead itself if it is near. A negative number has the inverse of its magnitude's code.
constexpr int tiny_lead = zero_decimal_lead + 1;
constexpr int near_small_places = unit_decimal_lead - tiny_lead - 1;
constexpr int first_long_lead = unit_decimal_lead + 64;
constexpr int huge_lead = highest_decimal_lead;
constexpr std::int64_t word_places = max_word_digits;

// Adding any text's length to such an exponent cannot overflow.
constexpr std::int64_t farthest_exponent = std::int64_t{1} << 62;

constexpr std::size_t longest_decimal_head = 1 + sizeof(std::uint64_t);

// The digits of a number as one string, followed by endless zeros.
struct JoinedDigits {
  std::string_view first;
  std::string_view second;

  std::size_t size() const { return first.size() + second.size(); }
  unsigned operator[](std::size_t at) const {
    if (at < first.size()) return first[at] - '0';
    return at < size() ? second[at - first.size()] - '0' : 0;
  }
};

// Each byte holds two digits, and in its lowest bit whether more follow. The last digit is not a zero.
char* write_digit_pairs(const JoinedDigits& digits, std::size_t from, char* code) {
  for (std::size_t at = from; at < digits.size(); at += 2)
    *code++ = static_cast<char>(20 * digits[at] + 2 * digits[at + 1] + (at + 2 < digits.size() ? 1 : 0));
  return code;
}

// `places` is how many digits lie before the point, or less than zero for the zeros after it.
char* write_far_lead(std::int64_t places, char* code) {
  const std::int64_t lead =
      places <= 0 ? tiny_lead + near_small_places + places : first_long_lead + places - word_places - 1;
  *code++ = static_cast<char>(std::clamp<std::int64_t>(lead, tiny_lead, huge_lead));
  if (lead > tiny_lead && lead < huge_lead) return code;
  store_big_endian(static_cast<std::uint64_t>(places) ^ std::uint64_t{1} << 63, code);
  return code + sizeof places;
}

char* write_magnitude(const JoinedDigits& digits, std::int64_t places, char* code) {
  if (places <= 0 || places > word_places) return write_digit_pairs(digits, 0, write_far_lead(places, code));
  const auto whole_digits = static_cast<std::size_t>(places);
  const std::string_view adjacent = digits.first.substr(0, whole_digits);
  std::uint64_t whole = value_of_digits(adjacent);
  for (std::size_t at = adjacent.size(); at < whole_digits; ++at) whole = 10 * whole + digits[at];
  code = write_whole_part(whole, digits.size() > whole_digits, false, code);
  return write_digit_pairs(digits, whole_digits, code);
}

}  // namespace

void append_escaped_text_code(std::string_view text, ByteBuilder& to) {
  char* code = to.room(2 * text.size() + 1);
  for (const char byte : text) {
    const bool escaped = static_cast<unsigned char>(byte) < lowest_unescaped_byte;
    if (escaped) *code++ = 1;
    *code++ = static_cast<char>(escaped ? byte + 1 : byte);
  }
  *code++ = 0;
  to.keep_until(code);
}

void append_folded_code(std::string_view text, ByteBuilder& to) {
  const std::size_t start = to.size();
  append_text_code(text, to);
  char* const codes = to.data();
  const std::size_t size = to.size();
  for (std::size_t at = start; at < size; at += 8) {
    const std::uint64_t word = load_text_word(codes + at);
    const std::uint64_t lowercase = mark_bytes_below(word, 'z' + 1) & ~mark_bytes_below(word, 'a');
    store_text_word(word ^ lowercase >> 2, codes + at);
  }
}

void append_decimal_code(const Decimal& number, ByteBuilder& to) {
  JoinedDigits digits{without_leading_zeros(number.whole), without_trailing_zeros(number.fraction)};
  if (number.exponent == 0 && digits.second.empty() && digits.first.size() <= max_word_digits)
    return append_integer_code(value_of_digits(digits.first), number.negative, to);
  if (digits.size() == 0) return append_integer_code(0, false, to);

  std::int64_t places = std::clamp(number.exponent, -farthest_exponent, farthest_exponent);
  if (digits.first.empty()) {
    const std::string_view significant = without_leading_zeros(digits.second);
    places -= std::ssize(digits.second) - std::ssize(significant);
    digits = {significant, {}};
  } else {
    places += std::ssize(digits.first);
    if (digits.second.empty()) digits.first = without_trailing_zeros(digits.first);
  }
  const std::size_t start = to.size();
  to.keep_until(write_magnitude(digits, places, to.room(longest_decimal_head + digits.size() / 2 + 1)));
  if (number.negative) invert_codes(start, to);
}

}  // namespace vastsort

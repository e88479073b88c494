// A version is a row of parts, each some non-digits and then a number. Names are compared without their
// file extensions first, and with them only if that is a tie.
#include <array>

#include "format/key_codes.hpp"

namespace vastsort {
namespace {

// Some names come before all versions.
enum class NameKind : char { empty, dot, two_dots, hidden, plain };

// The ten digits need no rank, which frees ten codes just where a part's number belongs: after the tilde and
// before the letters. They tell how many bytes the number takes.
constexpr int first_number_lead = 1;
constexpr int long_number_lead = 10;

// Only non-digits can follow a part, so the same codes can end a version.
constexpr char end_of_version = 1;
constexpr char end_before_extension = 2;

constexpr bool is_ascii_letter(char byte) {
  return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

constexpr std::array<char, 256> version_ranks = [] {
  std::array<char, 256> ranks{};
  int rank = long_number_lead;
  for (const bool letters : {true, false}) {
    for (int value = 0; value < 256; ++value) {
      const auto byte = static_cast<char>(value);
      if (byte != '~' && !is_digit(byte) && is_ascii_letter(byte) == letters)
        ranks[value] = static_cast<char>(++rank);
    }
  }
  return ranks;
}();

NameKind kind_of_name(std::string_view name) {
  if (name.empty()) return NameKind::empty;
  if (name[0] != '.') return NameKind::plain;
  if (name == ".") return NameKind::dot;
  return name == ".." ? NameKind::two_dots : NameKind::hidden;
}

// An extension is a dot, a letter or tilde, and any letters, digits and tildes. It is never the whole name.
std::size_t size_without_extensions(std::string_view name) {
  std::size_t stem = name.size();
  for (std::size_t at = name.size(); at-- > 1;) {
    if (name[at] == '.' && at + 1 < stem && !is_digit(name[at + 1])) {
      stem = at;
    } else if (!is_ascii_letter(name[at]) && !is_digit(name[at]) && name[at] != '~') {
      break;
    }
  }
  return stem;
}

char* write_version_number(std::string_view digits, char* code) {
  if (digits.size() > max_word_digits) digits = without_leading_zeros(digits);
  if (digits.size() > max_word_digits) {
    *code++ = long_number_lead;
    store_big_endian(digits.size(), code);
    return std::copy(digits.begin(), digits.end(), code + sizeof(std::uint64_t));
  }
  const std::uint64_t value = value_of_digits(digits);
  const unsigned bytes = (std::bit_width(value) + 7) / 8;
  *code++ = static_cast<char>(first_number_lead + bytes);
  store_big_endian(value << (64 - 8 * bytes) % 64, code);
  return code + bytes;
}

// Returns where the last part starts.
std::size_t append_version_parts(std::string_view version, ByteBuilder& to) {
  char* code = to.room(2 * version.size() + 1);
  const char* at = version.data();
  const char* const end = at + version.size();
  const char* part = at;
  while (at < end) {
    part = at;
    for (; at < end && !is_digit(*at); ++at) *code++ = version_ranks[static_cast<unsigned char>(*at)];
    const char* const number = at;
    at = skip_digits(at, end);
    code = write_version_number({number, at}, code);
  }
  to.keep_until(code);
  return part - version.data();
}

}  // namespace

void append_version_code(std::string_view text, ByteBuilder& to) {
  const NameKind kind = kind_of_name(text);
  to.push_back(static_cast<char>(kind));
  if (kind < NameKind::hidden) return;
  const std::size_t stem = size_without_extensions(text);
  const std::size_t last_part = append_version_parts(text.substr(0, stem), to);
  if (stem < text.size()) {
    // Stems that tie agree in all earlier parts, so those need no repeating.
    to.push_back(end_before_extension);
    append_version_parts(text.substr(last_part), to);
  }
  to.push_back(end_of_version);
}

}  // namespace vastsort

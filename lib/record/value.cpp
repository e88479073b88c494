#include "record/value.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "runtime/message.hpp"

namespace vastsort {
namespace {

struct Family {
  std::string_view prefix;
  Kind kind;
};

// A family's first prefix is the one that messages use.
constexpr std::array<Family, 10> families{{{"u", Kind::unsigned_integer},
                                           {"uint", Kind::unsigned_integer},
                                           {"i", Kind::signed_integer},
                                           {"int", Kind::signed_integer},
                                           {"f", Kind::floating},
                                           {"float", Kind::floating},
                                           {"bf", Kind::bfloat},
                                           {"bfloat", Kind::bfloat},
                                           {"bytes", Kind::bytes},
                                           {"str", Kind::characters}}};

bool has_width(Kind kind, std::uint64_t bits) {
  if (kind == Kind::bfloat) return bits == 16;
  if (kind == Kind::floating) return bits == 16 || bits == 32 || bits == 64;
  return bits == 128 || (bits % 8 == 0 && bits >= 8 && bits <= 64);
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, hex ? 16 : 10);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

Type parse_type(std::string_view name, std::string_view option) {
  const std::string lower = lower_case(name);
  std::string_view rest = lower;
  const bool big_endian = rest.ends_with("be");
  const bool names_order = big_endian || rest.ends_with("le");
  if (names_order) rest.remove_suffix(2);
  if (rest == "u8" || rest == "i8") {
    fail("{0}: {1} is one byte in Rust and eight in NumPy: write {2}int8 or {3}64", option, quote(name),
         rest[0] == 'u' ? "u" : "", rest[0]);
  }
  for (const auto [prefix, kind] : families) {
    const auto width = rest.starts_with(prefix) ? parse_unsigned(rest.substr(prefix.size())) : std::nullopt;
    if (!width) continue;
    const bool counts_bytes = kind == Kind::bytes || kind == Kind::characters;
    if (counts_bytes && !names_order) {
      if (*width == 0 || *width > max_record_size) {
        fail("{}: {} must have 1 to {} bytes", option, quote(name), max_record_size);
      }
      return {kind, static_cast<std::uint32_t>(*width)};
    }
    if (!counts_bytes && has_width(kind, *width)) {
      return {kind, static_cast<std::uint32_t>(*width / 8), big_endian && *width > 8};
    }
  }
  fail(
      "{}: unknown type {}; the types are uint8, int8, uN and iN (N = 16, 24 ... 64 or 128 bits), f16, bf16, "
      "f32 and f64, each with an optional le or be, bytesN and strN",
      option, quote(name));
}

std::string type_name(Type type) {
  const std::string_view order = type.big_endian ? "be" : "";
  switch (type.kind) {
    case Kind::bytes:
      return fmt::format("bytes{}", type.size);
    case Kind::boolean:
      return "bool";
    case Kind::complex:
      return fmt::format("complex{}{}", 8 * type.size, order);
    case Kind::time:
      return "datetime64 or timedelta64";
    case Kind::characters:
      return fmt::format("str{}", type.size);
    case Kind::unicode:
      return fmt::format("U{}", type.size / 4);
    case Kind::long_double:
      return "long double";
    default:
      if (type.size == 1) return is_signed(type) ? "int8" : "uint8";
      return fmt::format("{}{}{}", std::ranges::find(families, type.kind, &Family::kind)->prefix,
                         8 * type.size, order);
  }
}

double real_value(Type type, std::uint64_t bits) {
  if (type.size == 8) return std::bit_cast<double>(bits);
  if (type.size == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type.kind == Kind::bfloat) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double magnitude = exponent == 0 ? fraction * 0x1p-24 : (fraction + 1024) * (1U << exponent) * 0x1p-25;
  if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

std::uint64_t real_bits(Type type, double value) {
  if (type.size == 8) return std::bit_cast<std::uint64_t>(value);
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (type.size == 4) return single;
  if (type.kind == Kind::bfloat) return single >> 16;
  // Scaling moves the exponent to the bias of a half, subnormal values included.
  const auto scaled = std::bit_cast<std::uint64_t>(std::min(std::abs(value), 65504.0) * 0x1p-1008);
  return (single >> 16 & 0x8000) | scaled >> 42;
}

}  // namespace vastsort

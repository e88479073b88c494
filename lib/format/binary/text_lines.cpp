#include "format/binary/text_lines.hpp"

#include <fmt/compile.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "format/binary/python_literal.hpp"
#include "record/value.hpp"
#include "runtime/message.hpp"

namespace vastsort {
namespace {

// Each write_ function returns the end of what it wrote.

char* write_text(std::string_view text, char* out) {
  return std::copy(text.begin(), text.end(), out);
}

/// The decimal with the fewest digits that rounds to these bits of a positive, finite 16-bit float.
double shortest_decimal(Type type, std::uint64_t bits) {
  const double value = real_value(type, bits);
  const double gap_below = value - real_value(type, bits - 1);
  const double next = real_value(type, bits + 1);
  const double low = value - gap_below / 2;
  const double high = value + (std::isinf(next) ? gap_below : next - value) / 2;
  for (int exponent = static_cast<int>(std::floor(std::log10(high)));; --exponent) {
    const double scaled = exponent < 0 ? value * std::pow(10, -exponent) : value / std::pow(10, exponent);
    // At a power of two there is more room above than below, so the nearest digits are not the only hope.
    for (const double digits : {std::nearbyint(scaled), std::ceil(scaled)}) {
      const double decimal = std::strtod(fmt::format("{}e{}", digits, exponent).c_str(), nullptr);
      if (bits % 2 == 0 ? low <= decimal && decimal <= high : low < decimal && decimal < high) return decimal;
    }
  }
}

double remembered_shortest_decimal(Type type, std::uint64_t bits) {
  static std::array<std::array<std::atomic<double>, 0x8000>, 2> known;
  std::atomic<double>& entry = known[type.kind == Kind::bfloat ? 1 : 0][bits];
  if (entry.load(std::memory_order_relaxed) == 0) {
    entry.store(shortest_decimal(type, bits), std::memory_order_relaxed);
  }
  return entry.load(std::memory_order_relaxed);
}

char* write_real(Type type, const std::byte* from, char* out) {
  const auto bits = static_cast<std::uint64_t>(load_bits(type, from));
  double value = real_value(type, bits);
  if (std::isnan(value)) return write_text("nan", out);
  if (type.size == 4) return fmt::format_to(out, FMT_COMPILE("{}"), static_cast<float>(value));
  if (type.size == 2 && value != 0 && std::isfinite(value)) {
    value = std::copysign(remembered_shortest_decimal(type, bits & 0x7FFF), value);
  }
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

/// As Python's complex() reads it.
char* write_complex(Type type, const std::byte* from, char* out) {
  const Type part{Kind::floating, type.size / 2, type.big_endian};
  out = write_real(part, from, out);
  const double imaginary = real_value(part, static_cast<std::uint64_t>(load_bits(part, from + part.size)));
  if (std::isnan(imaginary) || !std::signbit(imaginary)) *out++ = '+';
  return write_text("j", write_real(part, from + part.size, out));
}

char* write_integer(Type type, const std::byte* from, char* out) {
  Uint128 bits = load_bits(type, from);
  if (type.kind == Kind::time && static_cast<Int128>(bits) == INT64_MIN) return write_text("NaT", out);
  if (is_signed(type) && static_cast<Int128>(bits) < 0) {
    *out++ = '-';
    bits = -bits;
  }
  if (type.size > 8) return fmt::format_to(out, FMT_COMPILE("{}"), bits);
  return fmt::format_to(out, FMT_COMPILE("{}"), static_cast<std::uint64_t>(bits));
}

char* write_hex(Type type, const std::byte* from, char* out) {
  const auto digit = [](unsigned value) { return static_cast<char>(value + (value < 10 ? '0' : 'a' - 10)); };
  for (std::size_t i = 0; i < type.size; ++i) {
    out[2 * i] = digit(std::to_integer<unsigned>(from[i]) >> 4);
    out[2 * i + 1] = digit(std::to_integer<unsigned>(from[i]) & 15);
  }
  return out + 2 * type.size;
}

/// Backslashes are doubled, so that an escape is never ambiguous.
char* write_escaped(std::string_view text, char* out) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return write_text(text, out);
  for (std::size_t slash = 0; (slash = text.find('\\')) != std::string_view::npos;
       text.remove_prefix(slash + 1)) {
    out = write_text("\\\\", write_text(printable(text.substr(0, slash)), out));
  }
  return write_text(printable(text), out);
}

/// NumPy pads strings with NULs.
char* write_string(Type type, const std::byte* from, char* out) {
  const std::string_view padded(reinterpret_cast<const char*>(from), type.size);
  const std::string_view bytes = padded.substr(0, padded.find_last_not_of('\0') + 1);
  if (type.kind == Kind::characters) return write_escaped(bytes, out);
  std::string utf8;
  for (std::size_t at = 0; at < bytes.size(); at += 4) {
    const auto code =
        static_cast<std::uint32_t>(load_bits({Kind::unsigned_integer, 4, type.big_endian}, from + at));
    if (append_utf8(code, utf8)) continue;
    out = write_text(fmt::format("\\U{:08x}", code), write_escaped(utf8, out));
    utf8.clear();
  }
  return write_escaped(utf8, out);
}

char* write_value(Type type, const std::byte* from, char* out) {
  switch (type.kind) {
    case Kind::floating:
    case Kind::bfloat:
      return write_real(type, from, out);
    case Kind::complex:
      return write_complex(type, from, out);
    case Kind::characters:
    case Kind::unicode:
      return write_string(type, from, out);
    case Kind::bytes:
    case Kind::long_double:
      return write_hex(type, from, out);
    default:
      return write_integer(type, from, out);
  }
}

std::size_t longest_value(Type type) {
  constexpr std::size_t longest_real = std::string_view("-2.2250738585072014e-308").size();
  if (is_real(type)) return longest_real;
  if (type.kind == Kind::complex) return 2 * longest_real + 1;
  if (type.kind == Kind::characters || type.kind == Kind::unicode) return 4 * type.size;
  if (type.kind == Kind::bytes || type.kind == Kind::long_double) return 2 * type.size;
  return 5 * type.size / 2 + 2;
}

}  // namespace

TextLines::TextLines(std::size_t record_size, std::vector<Field> fields)
    : record_size_(record_size), fields_(std::move(fields)) {
  for (const Field& field : fields_) longest_line_ += field.count * (longest_value(field.type) + 1);
}

void TextLines::operator()(const std::byte* records, std::size_t count, std::string& text) const {
  // Growing a string clears the new room, which is cheap only while it stays in the cache.
  const std::size_t step = std::max<std::size_t>(1, (16 << 10) / longest_line_);
  while (count > 0) {
    const std::size_t lines = std::min(step, count);
    const std::size_t start = text.size();
    text.resize(start + lines * longest_line_);
    char* out = text.data() + start;
    for (std::size_t line = 0; line < lines; ++line, records += record_size_) {
      for (const Field& field : fields_) {
        for (std::uint32_t at = field.offset; at < field.end(); at += field.type.size) {
          out = write_value(field.type, records + at, out);
          *out++ = '\t';
        }
      }
      out[-1] = '\n';
    }
    text.resize(out - text.data());
    count -= lines;
  }
}

std::string describe_key(const std::vector<Key>& keys, const std::byte* record) {
  constexpr std::size_t longest = 200;
  std::string text;
  for (const Key& key : keys) TextLines(key.end(), {{"", key.offset, key.type, key.count}})(record, 1, text);
  if (!text.empty()) text.pop_back();
  std::ranges::replace_if(
      text, [](char letter) { return letter == '\t' || letter == '\n'; }, ',');
  return fmt::format("({}{})", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

}  // namespace vastsort

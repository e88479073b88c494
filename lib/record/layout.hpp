// What the bytes of a record mean, and which of them order it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace vastsort {

inline constexpr std::size_t max_record_size = 1 << 20;
inline constexpr std::size_t max_keys = 64;

enum class Kind : std::uint8_t {
  unsigned_integer,  // 1 to 8 bytes, or 16.
  signed_integer,
  floating,  // 2, 4 or 8 bytes.
  bfloat,
  bytes,
  // Only a .npy header brings the rest, but for characters.
  boolean,
  complex,     // 8 or 16 bytes.
  time,        // datetime64 and timedelta64.
  characters,  // Orders as bytes.
  unicode,     // UCS-4 code points.
  long_double  // Differs between platforms, so it can be carried but not compared.
};

struct Type {
  Kind kind = Kind::bytes;
  std::uint32_t size = 0;
  bool big_endian = false;
  bool operator==(const Type&) const = default;
};

/// `count` values of one type, side by side. With no name, they are the columns c0, c1 ...
struct Field {
  std::string name{};
  std::uint32_t offset = 0;
  Type type{};
  std::uint32_t count = 1;
  bool operator==(const Field&) const = default;
  std::uint32_t end() const { return offset + count * type.size; }
};

/// `count` values of one type, side by side, the first most significant.
struct Key {
  std::uint32_t offset = 0;
  Type type{};
  bool descending = false;
  std::uint32_t count = 1;
  bool merges_nans = false;  // NumPy orders complex NaNs by their parts, but takes them all for one value.
  std::uint32_t end() const { return offset + count * type.size; }
};

struct Layout {
  std::size_t record_size = 0;
  std::vector<Field> fields{};  // What text output shows, by offset.
  std::vector<Key> keys{};      // Most significant first, with --reverse applied.
  std::vector<Field> sums{};    // Single numbers that overlap neither a key nor each other.
};

/// Lines of one length may be sorted as records, but by their bytes: such a key rules text out.
inline bool first_key_is_number(const Layout& layout) {
  return !layout.keys.empty() && layout.keys[0].type.kind != Kind::bytes &&
         layout.keys[0].type.kind != Kind::characters && layout.keys[0].type.size > 1;
}

}  // namespace vastsort

// BGZF, from the SAM specification: gzip members of at most 64 KiB, each of which states its own size.
#pragma once

#include <array>
#include <cstdint>

#include "compress/little_endian.hpp"

namespace vastsort::bgzf {

constexpr std::size_t header_bytes = 18;  // The last two hold the block's size less one.
constexpr std::size_t trailer_bytes = 8;  // The CRC-32 and the size of the contents.
constexpr std::size_t largest_block = 1 << 16;

/// An empty block. Every other block that we write starts with the same 16 bytes.
constexpr std::array<std::uint8_t, 28> end_marker{0x1f, 0x8b, 8,  4, 0, 0, 0, 0, 0, 0xff, 6, 0, 'B', 'C',
                                                  2,    0,    27, 0, 3, 0, 0, 0, 0, 0,    0, 0, 0,   0};

inline bool starts_block(ConstBytes bytes) {
  if (bytes.size() < header_bytes) return false;
  const auto is_as_in_marker = [&](std::size_t offset) {
    return std::memcmp(bytes.data() + offset, end_marker.data() + offset, 4) == 0;
  };
  // These are gzip's signature and flags, and the name and length of the first extra field.
  return is_as_in_marker(0) && is_as_in_marker(12);
}

}  // namespace vastsort::bgzf

// The numbers in the headers of gzip and zstd.
#pragma once

#include "io/sink.hpp"

namespace vastsort {

inline std::uint64_t read_little_endian(ConstBytes field) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < field.size(); ++i) value |= static_cast<std::uint64_t>(field[i]) << 8 * i;
  return value;
}

inline void write_little_endian(std::uint64_t value, Bytes field) {
  for (std::size_t i = 0; i < field.size(); ++i) field[i] = static_cast<std::byte>(value >> 8 * i);
}

}  // namespace vastsort
